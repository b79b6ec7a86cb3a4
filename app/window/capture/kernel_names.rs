//! Long C++ names, cut so that what tells them apart comes early enough to be seen.

use std::sync::LazyLock;

use regex_lite::Regex;
use rgp_capture_model::short_name;

/// A name or a shared start of up to so many bytes is shown whole.
const SHORT: usize = 22;
const START_KEPT: usize = 8;

/// For each of `names`, in order.
pub fn telling_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    static NAMESPACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\w+|\(anonymous namespace\))::").expect("the pattern is valid"));
    let plain = |name| match short_name(name, 2000) {
        name if name.len() > SHORT && name.contains("::") => NAMESPACE.replace_all(&name, "").into_owned(),
        name => name,
    };
    let names: Vec<String> = names.map(plain).collect();
    let mut sorted: Vec<&String> = names.iter().collect();
    sorted.sort();
    sorted.dedup();
    let telling = |name: &String| {
        let at = sorted.partition_point(|other| *other < name);
        let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|at| sorted.get(at?));
        let shared = neighbours.map(|other| name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count());
        let shared = &name[..name.floor_char_boundary(shared.max().unwrap_or(0))];
        // From the start of the word in which it differs, unless that word is long itself.
        let word = shared.rfind(['<', ' ', '(']).map_or(0, |at| at + 1);
        let from =
            if shared.len() - word > SHORT { shared.rfind('_').map_or(word, |at| word.max(at + 1)) } else { word };
        match shared.len() > SHORT && from > START_KEPT {
            true => format!("{}…{}", &name[..name.floor_char_boundary(START_KEPT)], &name[from..]),
            false => name.clone(),
        }
    };
    names.iter().map(telling).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_comes_early() {
        let names = [
            "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>>(int)",
            "void at::native::vectorized_elementwise_kernel<4, at::native::MulFunctor<float>>(int)",
            "Cijk_Ailk_Bljk_SB_Bias_HAS_SAV_MT64x64x16_SN",
            "Cijk_Ailk_Bljk_SB_Bias_HAS_SAV_MT128x64x16_SN",
            "void gemm<32, float>(float*)",
            "void gemm<64, float>(float*)",
        ];
        let expected = [
            "vectoriz…FillFunctor<float>>",
            "vectoriz…MulFunctor<float>>",
            "Cijk_Ail…MT64x64x16_SN",
            "Cijk_Ail…MT128x64x16_SN",
            "gemm<32, float>",
            "gemm<64, float>",
        ];
        assert_eq!(telling_names(names.into_iter()), expected);
    }
}
