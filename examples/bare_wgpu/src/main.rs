//! Runs saxpy on bare wgpu, and prints the result.

use bare_wgpu_example::manifest::Result;
use bare_wgpu_example::{adapter, saxpy};

fn main() -> Result<()> {
    let adapter = adapter()?;
    println!("on {}: y = {:?}", adapter.get_info().name, saxpy(&adapter, 2.0, &[1.0, 2.0], &[10.0, 20.0])?);
    Ok(())
}
