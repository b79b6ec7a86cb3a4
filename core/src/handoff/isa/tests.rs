use super::*;

const GEMM_32: &str = "_Z4gemmILi32EEvPf";
const GEMM_64: &str = "_Z4gemmILi64EEvPf";

/// A report as rga's source lays it out, with its code from this address.
fn report(symbol: &str, address: usize, code: &[&str]) -> String {
    let mut text = format!("AMD Kernel Code for \"{symbol}\"\n\nDisassembly for \"{symbol}\":\n\n@kernel {symbol}:\n");
    for (number, line) in code.iter().enumerate() {
        let address = address + 4 * number;
        text += &if is_label(line) {
            format!("{line}\n")
        } else {
            format!("\t{line:50} // {address:012X}: {address:08X}\n")
        };
    }
    text
}

fn folder_of(files: &[(&str, String)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn isa(symbol: &str, address: usize, code: &[&str]) -> Isa {
    Isa::find(folder_of(&[("k_isa.txt", report(symbol, address, code))]).path(), &demangle(symbol)).unwrap()
}

#[test]
fn a_kernel_is_found_by_the_symbol_inside_its_report() {
    let folder = folder_of(&[
        ("gfx1201_amdgpu_kernel_0_isa.txt", report(GEMM_32, 0, &["s_nop 0", "s_endpgm"])),
        ("gfx1201_amdgpu_kernel_1_isa.txt", report(GEMM_64, 0, &["v_mov_b32   v0, 0", "_L1:", "s_endpgm"])),
        ("gfx1201_amdgpu_kernel_1_vgpr.txt", report(GEMM_64, 0, &["other"])),
        ("other/gfx1201_plain_isa.txt", "; a note:\nplain:\n\t.p2align 8\n\ts_endpgm\n".to_owned()),
    ]);
    let found = Isa::find(folder.path(), "void gemm<64>(float*)").unwrap();
    assert_eq!((found.text().as_str(), found.instructions()), ("    v_mov_b32 v0, 0\n_L1:\n    s_endpgm\n", 2));
    assert_eq!(Isa::find(folder.path(), "plain").unwrap().lines, ["s_endpgm"]);
    assert!(matches!(Isa::find(folder.path(), "void gemm<128>(float*)"), Err(IsaError::Missing { .. })));
    assert!(matches!(Isa::find(folder.path(), "gemm"), Err(IsaError::Ambiguous { .. })));
    assert!(matches!(Isa::find(&folder.path().join("absent"), "gemm"), Err(IsaError::Store(_))));

    fs::write(&found.file, utf16_with_crlf(&fs::read_to_string(&found.file).unwrap())).unwrap();
    assert_eq!(Isa::find(folder.path(), &found.kernel).unwrap(), found);
}

#[test]
fn copies_in_two_code_objects_are_one_kernel_only_if_they_agree() {
    let find = |second: &str| {
        let files = [("a/isa.txt", report(GEMM_64, 0, &["s_endpgm"])), ("b/isa.txt", report(GEMM_64, 256, &[second]))];
        Isa::find(folder_of(&files).path(), "void gemm<64>(float*)")
    };
    assert_eq!(find("s_endpgm").unwrap().lines, ["s_endpgm"]);
    assert!(find("s_nop 0").unwrap_err().to_string().contains("several reports"));
}

#[test]
fn a_difference_ignores_names_addresses_and_encodings() {
    let old = isa(GEMM_32, 0x1600, &["s_nop 0", "_L1:", "v_add_f32 v0, v1, v2", "s_cbranch_scc0 _L1", "s_endpgm"]);
    let moved = isa(GEMM_64, 0x2A00, &["s_nop 0", "_L7:", "v_add_f32 v0, v1, v2", "s_cbranch_scc0 _L7", "s_endpgm"]);
    assert_eq!(old.diff(&moved), IsaDiff::default());

    let new =
        isa(GEMM_64, 0, &["s_nop 0", "_L7:", "v_add_f32 v0, v1, v3", "s_nop 1", "s_cbranch_scc0 _L7", "s_endpgm"]);
    let diff = old.diff(&new);
    assert_eq!((diff.removed, diff.added), (1, 2));
    let expected = [
        "@@ -1,5 +1,6 @@",
        "     s_nop 0",
        " _L7:",
        "-    v_add_f32 v0, v1, v2",
        "+    v_add_f32 v0, v1, v3",
        "+    s_nop 1",
        "     s_cbranch_scc0 _L7",
        "     s_endpgm",
    ];
    assert_eq!(Vec::from_iter(diff.text().lines()), expected);
}

fn utf16_with_crlf(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}
