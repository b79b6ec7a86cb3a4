use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const GEMM: &str = "void blas::gemm<64, float>(float const*, int)";

#[test]
fn demangles_as_cxxfilt_does() {
    for (symbol, expected) in [
        ("_Z5scalePfi", "scale(float*, int)"),
        ("_Z5scalePfi.kd", "scale(float*, int)"),
        ("scale(float*, int) [clone .kd]", "scale(float*, int)"),
        ("__amd_rocclr_copyBuffer.kd", "__amd_rocclr_copyBuffer"),
        ("f", "f"),
        ("_Z5sca", "_Z5sca"),
        ("_Z2ssILm128ELln32ELj3EEvv", "void ss<128ul, -32l, 3u>()"),
        ("_Z3mulIL9ggml_type12ELb0EEvPKc", "void mul<(ggml_type)12, false>(char const*)"),
        ("_Z2kbIXadL_Z6op_mulffEEfEvv", "void kb<&(op_mul(float, float)), float>()"),
        ("_Z1k1AIiJEE", "k(A<int>)"),
    ] {
        assert_eq!(demangle(symbol), expected);
    }
}

#[test]
fn a_symbol_that_explodes_or_nests_without_end_stays_mangled() {
    let doubling: String = "0123456789ABCDEFGHIJKLMNOPQRSTU".chars().map(|n| format!("S_IS{n}_S{n}_E")).collect();
    let nested = format!("_Z1f{}i{}", "1AI".repeat(2000), "E".repeat(2000));
    for symbol in [
        format!("_Z1f1AIiE{doubling}"),
        nested,
        format!("_Z1fIX{}Li1EEEvv", "ng".repeat(9000)),
        format!("_Z1f{}i", "P".repeat(9000)),
    ] {
        assert_eq!(demangle(&symbol), symbol);
    }
}

#[test]
fn a_bare_name_keeps_only_namespaces() {
    for (name, expected) in [
        (GEMM, "blas::gemm"),
        ("Cijk_Ailk MT64x64", "Cijk_Ailk MT64x64"),
        ("unsigned int const* größe<int>(int)", "größe"),
        ("void (anonymous namespace)::k<1>(int)", "(anonymous namespace)::k"),
        ("void k<&(f(float)), (kind)1, A<B<int> > >(int (*)(int))", "k"),
        ("void k<S::operator()(int) const::{lambda(A<int>)#2}>(int)", "k"),
        ("void k<&S::operator>(int)>(int)", "k"),
        ("std::enable_if<(2)<(4), void>::type k<2>(int)", "k"),
        ("std::enable_if<((7)>(4)), void>::type k<7>(int)", "k"),
        ("decltype ({parm#1}+(1)) k<int>(int)", "k"),
        ("S<int>::operator<(int) const", "S::operator<"),
        ("main(int)::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"),
        ("k[abi:cxx11](int) [clone .intern.1f]", "k"),
        ("void at::reduce<512, at::Op<float, at::Me", "at::reduce"),
        ("_ZN2at12_GLOBAL__N_16reduceILi512ENS_2Op", "at::(anonymous namespace)::reduce"),
    ] {
        assert_eq!(bare_name(name), expected, "{name}");
    }
}

#[test]
fn a_short_name_loses_its_namespaces_before_its_end() {
    assert_eq!(short_name(GEMM, 21), "blas::gemm<64, float>");
    assert_eq!(short_name(GEMM, 20), "…gemm<64, float>");
    assert_eq!(short_name("void größe<64, float>(int)", 9), "größe<64…");
    assert_eq!(short_name(GEMM, 0), "");
}

#[test]
fn a_name_matches_whole_or_not_at_all() {
    for wanted in [
        GEMM,
        "_ZN4blas4gemmILi64EfEEvPKT0_i",
        "blas::gemm<64,float>(float const *, int)",
        "blas::gemm",
        "blas::gemm < 64,float >",
        " gemm ",
        "gemm<64, float>",
    ] {
        assert!(name_matches(wanted, GEMM), "{wanted}");
    }
    for wanted in ["", "gem", "ge mm", "Gemm", "blas", "las::gemm", "gemm<64>", "gemm<32, float>"] {
        assert!(!name_matches(wanted, GEMM), "{wanted}");
    }
}

#[test]
fn a_name_that_the_log_cut_still_matches_its_kernel() {
    let argument = "x".repeat(5000);
    let symbol = format!("_Z4longI5000{argument}Evi");
    let whole = demangle(&symbol);
    assert_eq!(whole, format!("void long<{argument}>(int)"));
    assert!(name_matches(&symbol[..4084], &whole));
    assert!(name_matches(&whole[..4082], &whole));
    assert!(!name_matches(&symbol[..4084], &whole.replace("long", "else")));
    assert!(!name_matches(&whole[..100], &whole));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_has_a_short_name_that_fits(
        pieces in prop::collection::vec(prop::sample::select(&[
            "<", ">", "(", ")", "{", "::", " ", "é", "k", "operator", "_Z", "N", "2", " const", "&",
        ][..]), 0..24),
        width in 0..12_usize,
    ) {
        let name = demangle(&pieces.concat());
        prop_assert!(short_name(&name, width).chars().count() <= width);
        prop_assert_eq!(name_matches(&name, &name), !name.trim().is_empty());
    }
}
