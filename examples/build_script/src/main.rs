//! Prints one of the files that `build.rs` wrote. No code of twinlane's is in this program.

use std::process::ExitCode;

fn main() -> ExitCode {
    let text = match std::env::args().nth(1).as_deref() {
        Some("ptx") => include_str!(concat!(env!("OUT_DIR"), "/saxpy.ptx")),
        Some("ptx.json") => include_str!(concat!(env!("OUT_DIR"), "/saxpy.ptx.json")),
        Some("wgsl") => include_str!(concat!(env!("OUT_DIR"), "/saxpy.wgsl")),
        Some("wgsl.json") => include_str!(concat!(env!("OUT_DIR"), "/saxpy.wgsl.json")),
        _ => {
            eprintln!("name one of ptx, ptx.json, wgsl and wgsl.json");
            return ExitCode::FAILURE;
        }
    };
    print!("{text}");
    ExitCode::SUCCESS
}
