//! The twinlane kernel IR: builder, text form, verifier and the meaning of each operation.
