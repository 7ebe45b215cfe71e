use std::path::PathBuf;
use std::{env, fs};

use twinlane::ir::Program;
use twinlane::{Arch, Dialect, Options, Target};

fn main() {
    println!("cargo::rerun-if-changed=saxpy.lane");
    // Returning the error would show its `Debug` form, and not the message with the source line.
    if let Err(error) = emit() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn emit() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::parse("saxpy.lane", &fs::read_to_string("saxpy.lane")?)?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let targets = [("ptx", Target::Ptx(Arch::default())), ("wgsl", Target::Wgsl(Dialect::Standard))];
    for (extension, target) in targets {
        let compiled = twinlane::compile(&program, target, &Options::default())?;
        fs::write(out.join(format!("saxpy.{extension}")), compiled.text())?;
        fs::write(out.join(format!("saxpy.{extension}.json")), compiled.manifest())?;
    }
    Ok(())
}
