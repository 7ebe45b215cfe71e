//! A strict simulator that runs PTX text on the CPU.
