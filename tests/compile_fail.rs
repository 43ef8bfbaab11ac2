//! Programs that would be unsound do not compile.

#[test]
#[cfg_attr(miri, ignore = "runs the compiler")]
fn unsound_programs_are_refused() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
