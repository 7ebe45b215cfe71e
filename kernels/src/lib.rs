//! The kernels of this folder as text, so that an installed `conformance` and the benchmark have them.
//!
//! This crate serves those two. Its API changes without notice.

macro_rules! kernels {
    ($($name:ident)*; $($example:ident)*) => {
        $(
            #[doc = concat!("The three forms of `", stringify!($name), "`.")]
            pub mod $name {
                /// The kernel for twinlane, with a test.
                pub const LANE: &str = include_str!(concat!("../", stringify!($name), ".lane"));
                /// The baseline in CUDA C.
                pub const CUDA: &str = include_str!(concat!("../", stringify!($name), ".cu"));
                /// The baseline in WGSL.
                pub const WGSL: &str = include_str!(concat!("../", stringify!($name), ".wgsl"));
            }
        )*

        $(
            #[doc = concat!("The example `", stringify!($example), "`.")]
            pub mod $example {
                /// The kernel, with its tests.
                pub const LANE: &str = include_str!(concat!("../", stringify!($example), ".lane"));
            }
        )*

        /// The name and the text of each `.lane` file.
        pub const LANE_FILES: &[(&str, &str)] = &[
            $((concat!(stringify!($name), ".lane"), $name::LANE),)*
            $((concat!(stringify!($example), ".lane"), $example::LANE),)*
        ];
    };
}

// Those with baselines, and then those without.
kernels! {
    add_one binary_search convolve dominator_step gather hash_bucket histogram matmul
    prefix_sum queue_delta reduce_sum saxpy spmv stencil transpose;
    attention attention_f16 matmul_f16 matvec_q4 nbody rms_norm sha256 softmax
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_kernel_of_the_folder_is_left_out() {
        let files = std::fs::read_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names.filter(|name| name.ends_with(".lane")));
        names.sort();
        let mut listed = Vec::from_iter(super::LANE_FILES.iter().map(|&(name, _)| name));
        listed.sort();
        assert_eq!(names, listed);
    }
}
