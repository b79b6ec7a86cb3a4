use super::finder::TextKind;
use super::rules::Rules;
use super::*;
use crate::diagnostic::Diagnostic;
use crate::expanded_plan::ExpandedPlan;
use crate::plan::Plan;

fn plan(fields: &str) -> ExpandedPlan {
    ron::from_str(&format!("({fields})")).unwrap()
}

fn with_args(args: &[&str], fields: &str) -> ExpandedPlan {
    plan(&format!(r#"target: (program: "p", args: {args:?}), {fields}"#))
}

#[test]
fn names_are_judged_by_whole_words() {
    let secret = "HF_TOKEN --api-key apiKey DB_PASSWORD AWS_SECRET_ACCESS_KEY --authToken API_KEY_2 HF_TOKEN_READ \
                  OPENAI_API_KEYS AZURE_SEARCH_KEY --key --pass AccountKey --authKey openaiKey";
    let harmless = "--max-tokens TOKENIZERS_PARALLELISM --key-length PWD OLDPWD --passes SSH_AUTH_SOCK --token-count \
                    --monkey --keys --num-keys --sort-key --eos_token --fwd-pass --token-batch --cache-key PATH";
    assert_eq!(secret.split(' ').find(|name| !is_secret_name(name)), None);
    assert_eq!(harmless.split(' ').find(|name| is_secret_name(name)), None);
}

#[test]
fn a_secret_inside_a_text_ends_where_the_text_goes_on() {
    let cases: [(&str, &[&str]); 30] = [
        ("setenv HF_TOKEN §§ and the password is §§", &["§§", "§§"]),
        ("Using token §§ and API key: plain_words_1", &["§§", "plain_words_1"]),
        ("cache key §§, token §", &[]),
        ("SLACK_WEBHOOK_URL=https://example.org/§", &["https://example.org/§"]),
        ("login hf_§§§ now", &["hf_§§§"]),
        ("hf_hub_download_with_retries task-§§§", &[]),
        (r#"{"api_key":"§ 1","tile":64}"#, &["§ 1"]),
        (r#"{"auth": {"openaiKey": "§\"x"}}"#, &[r#"§\"x"#]),
        (r#"cfg="{\"token\": \"§\", \"n\": 1}""#, &["§"]),
        ("Server=x;Password=§;1;Size=4096", &["§;1"]),
        ("AccountName=a;AccountKey=§/+==;EndpointSuffix=b", &["§/+=="]),
        ("a=1,token=§,n=7", &["§"]),
        ("HF_TOKEN=§ ./app n=2 --secret §2 --n 3", &["§", "§2"]),
        ("curl -H 'Authorization: Bearer §' x", &["Bearer §"]),
        ("argv ['--authKey', '§', '-n']", &["§"]),
        ("curl --user me:pw -u me:§ x", &["pw", "§"]),
        ("docker run --user 1000:1000", &[]),
        ("https://host/?access_token=§&x=1&sig=§%3D", &["§", "§%3D"]),
        ("--from=https://me:§@host/?key=§2", &["§", "§2"]),
        ("postgres://me:a/b@c@host/db", &["a/b@c"]),
        ("https://§@host/r.git", &["§"]),
        ("ssh://git@host:22/r.git https://a.org:8080/x@v1 docker://img:tag@sha256:1", &[]),
        ("/data/secret:ro", &[]),
        ("the secret of speed", &[]),
        ("run --no-auth --n 3", &[]),
        ("ключ token=", &[]),
        ("--token-batch 1024 --cache-key gemm_fp16 token=12.5ms", &[]),
        ("rocprim::radix_key::sort<Key_t1>", &[]),
        ("sh -c 'run --token $HF_TOKEN'", &[]),
        ("kernel signature: §", &[]),
    ];
    for kind in [TextKind::Argument, TextKind::Printed] {
        for (text, expected) in cases {
            let text = text.replace('§', "x7Kq2mZ9");
            let found =
                Rules::default().find(&text, kind).into_iter().map(|it| text[it.value].replace("x7Kq2mZ9", "§"));
            assert_eq!(found.collect::<Vec<_>>(), expected, "{text}");
        }
    }
}

#[test]
fn a_secret_is_masked_in_a_table_a_pair_and_an_element() {
    let layouts = [
        "  ¤ ........ §",
        "¤.....§ (default)",
        "¤: . . . §",
        "¤      §   set",
        "¤\t§",
        "| ¤ | § | set |",
        "|¤|§|",
        "│ ¤    │ '§' │",
        "¤,§",
        "[('¤', '§'), ('n', '4')]",
        "(b'¤', b'§')",
        r#"[\"¤\", \"§\"]"#,
        r#"{"name": "¤", "value": "§"}"#,
        "'¤' => '§',",
        "<¤>§</¤><n>x7Kq2mZ9</n>",
        r#"<a:¤ type="text"> § </a:¤>"#,
        "<¤><![CDATA[§]]></¤>",
        r#"<entry key="¤">§</entry>"#,
        r#"<param name="¤" value="§"/>"#,
        "<key>¤</key><string>§</string>",
        "<tr><td>¤</td> <td>§</td></tr>",
    ];
    for layout in layouts {
        for name in ["hf_token", "WANDB_API_KEY", "password", "--api-key"] {
            for value in ["Zq81xR4tYw0pLm", "hunter2-again", "a/B3+c9Xk2Lq=="] {
                let line = layout.replace('¤', name) + "\n";
                assert_eq!(Redactor::default().mask(&line.replace('§', value)), line.replace('§', MASK));
            }
        }
    }
    let listed = Redactor::for_plan(&plan(r#"secret: ["pin"], public: ["api_key"]"#), Variables::new());
    assert_eq!(listed.mask("| pin | 4711 | api_key | x7Kq2mZ9 |"), format!("| pin | {MASK} | api_key | x7Kq2mZ9 |"));
}

#[test]
fn headings_hashes_and_the_names_of_passes_are_left_alone() {
    let log = "| api_key | description |\n| hf_token | | x7Kq2mZ9 |\nfirst_token   p99_latency_ms\nhf_token ...... None\n\
               ['api_key', 'model_name']\n{\"a\": \"api_key\", \"layer_12\": 1}\nPASS    test_gemm_fp16\n\
               sort<SortKey>(x7Kq2mZ9*) scan<ByKey, Cfg128x64x2a4>\necho $HF_TOKEN | base64\nchecking token... accepted\n\
               cache_key=3fa9c1d27be04a558e6f0c1d2b3a4f5e\n./app --pass attention_bwd --opt-pass=loop-unroll\n";
    assert_eq!(Redactor::default().mask(log), log);
    let harmless = with_args(&["--pass", "attention_bwd", "--cache-key=3fa9c1d27be04a55", "--key", "gemm_fp16"], "");
    assert_eq!(harmless.masked(), harmless);
    let secret =
        with_args(&["--pass", "correct_horse", "--password", "attention_bwd", "--cache-api-key", "3fa9c1d27b"], "");
    assert_eq!(secret.masked().target.args, ["--pass", MASK, "--password", MASK, "--cache-api-key", MASK]);
}

#[test]
fn ordinary_output_is_left_alone() {
    let log = "PASS: test_gemm_fp16\nkey=layers.0.weight\nms per token: 12.53\nauto token = next_token(stream);\n\
               Bearer authentication failed\nwrong password: try again\ntoken_embd.weight: q4_K_M\npass 3/10\n\
               LLVM pass: AMDGPUAttributorPass\nend_token=<|endoftext|> unk_token='unknown_word'\n";
    assert_eq!(Redactor::default().mask(log), log);
}

#[test]
fn every_way_to_pass_a_secret_is_masked() {
    let plan = plan(
        r#"target: (program: "p", env: {"HF_TOKEN": "hunter-1", "PROXY": "http://me:hunter-2@host/", "COPY": "x hunter-1",
                                        "DB_PASSWORD": "hunter"},
                    args: ["--api-key=hunter-3", "--password", "hunter-4", "-H", "Authorization: Bearer hunter-5",
                           "/token:hunter-6", "--env=SECRET=hunter-7", "--size", "4096", "--user", "me:hunter", "--token"]),
           build: ["make", "API_KEY=hunter-9"], check: ["check", "hunter-9"],
           variants: [(name: "a", args: ["hunter-8", "--tile", "64"], check: ["c", "--authKey", "hunter-10"])]"#,
    );
    let masked = ron::to_string(&plan.masked()).unwrap();
    assert!(!masked.contains("hunter"), "{masked}");
    assert!(["4096", "64", "--api-key=", "@host", "me:"].iter().all(|kept| masked.contains(kept)), "{masked}");
    assert_eq!(plan.masked().masked(), plan.masked());
    let redactor = Redactor::for_plan(&plan, [("GH_TOKEN".to_owned(), "inherited".to_owned())].into());
    assert_eq!(redactor.mask("hunter-8 inherited 4096 hunter-5"), format!("{MASK} {MASK} 4096 {MASK}"));
}

#[test]
fn a_number_or_a_short_word_is_no_secret_and_may_be_swept() {
    let args = ["--token-batch", "{n}", "--cache-key", "gemm-{n}", "--api-key=1024", "--key", "gemm", "--auth", "none"];
    let plan = with_args(&args, r#"sweep: {"n": ["1024", "2048"]}"#);
    assert_eq!((plan.masked(), plan.problems(), remark(&plan)), (plan.clone(), vec![], None));

    let swept = with_args(&["--api-key", "{k}"], r#"sweep: {"k": ["1", "x7Kq2mZ9"]}"#);
    assert_eq!(swept.problems().iter().map(Diagnostic::subject).collect::<Vec<_>>(), ["sweep"]);
    assert_eq!(ExpandedPlan::from(Plan { public: vec!["--api-key".into()], ..Plan::clone(&swept) }).problems(), []);
}

#[test]
fn the_plans_lists_overrule_names_and_values() {
    let args = ["--cache-key", "x7Kq2mZ9", "--db=pg://me:pass-1@h", "--pin", "4096", "--size", "4096", "-p", "word"];
    let plan = with_args(&args, r#"public: ["--cache-key", "--db"], secret: ["--pin", "-p"]"#);
    let expected = ["--cache-key", "x7Kq2mZ9", "--db=pg://me:pass-1@h", "--pin", MASK, "--size", "4096", "-p", MASK];
    assert_eq!(plan.masked().target.args, expected);
    let masked =
        Redactor::for_plan(&plan, Variables::new()).mask("cache_key=x7Kq2mZ9 PIN=12 4096 t=1.4096 p=0.5 words");
    assert_eq!(masked, format!("cache_key=x7Kq2mZ9 PIN={MASK} {MASK} t=1.4096 p=0.5 words"));
}

#[test]
fn the_remark_names_what_was_taken_and_what_was_too_plain() {
    let text = remark(&with_args(&["--api-key=x7Kq2mZ9", "--password", "sesame"], "")).unwrap().text;
    assert_eq!(
        text,
        "Taken for secret, and masked: --api-key. Not masked, being a number or a short word: --password."
    );
}

#[test]
fn a_secret_is_masked_however_the_target_quotes_it() {
    let redactor = Redactor::new([r#"it's "pä/ss"\𝄞+1"#.to_owned()]);
    for printed in [
        r#"it's \"pä/ss\"\\𝄞+1"#,
        r#"it's \"p\u00e4/ss\"\\\ud834\udd1e+1"#,
        r#"it\'s "pä/ss"\\𝄞+1"#,
        r#"it'\''s "pä/ss"\𝄞+1"#,
        r#"it'"'"'s "pä/ss"\𝄞+1"#,
        "it%27s%20%22p%C3%A4%2Fss%22%5C%F0%9D%84%9E%2B1",
    ] {
        assert_eq!(redactor.mask(printed), MASK);
    }
}

#[test]
fn a_secret_is_masked_wherever_its_line_was_wrapped() {
    for before in 0..130 {
        let line = format!("{} known-x7Kq2mZ9 API_KEY=named-x7Kq2mZ9 {}", "é".repeat(before), ".".repeat(90));
        let mut masker = LineMasker::new(&Redactor::new(["known-x7Kq2mZ9".to_owned()]), &[40]);
        line.chars().collect::<Vec<_>>().chunks(40).for_each(|piece| masker.push(&String::from_iter(piece)));
        masker.finish();
        let masked = masker.take();
        assert_eq!(masked.lines().count(), line.chars().count().div_ceil(40));
        let joined = masked.replace('\n', "").replace(&MASK.repeat(2), MASK);
        assert_eq!(joined, line.replace("known-x7Kq2mZ9", MASK).replace("named-x7Kq2mZ9", MASK));
    }
}

#[test]
fn a_line_too_long_to_hold_loses_no_text_and_no_secret() {
    let line: String = (0..60_000).map(|number| format!("PASSWORD=x7Kq2mZ9-{number} n={number} ")).collect();
    let mut masker = LineMasker::new(&Redactor::default(), &[997]);
    line.as_bytes().chunks(997).for_each(|piece| masker.push(str::from_utf8(piece).unwrap()));
    masker.finish();
    let joined = masker.take().replace('\n', "").replace(&MASK.repeat(2), MASK);
    for (number, pair) in joined.split_terminator("PASSWORD=").skip(1).enumerate() {
        assert_eq!(pair, format!("{MASK} n={number} "));
    }
}

#[test]
fn a_value_printed_by_name_is_then_known_without_it() {
    let mut masker = LineMasker::new(&Redactor::default(), &[]);
    masker.push("+ export WANDB_API_KEY=x7Kq2mZ9");
    masker.take();
    masker.push("+ wandb login x7Kq2mZ9");
    assert_eq!(masker.take(), format!("+ wandb login {MASK}\n"));
}

#[test]
fn a_printed_private_key_is_masked_to_its_end() {
    let key = "-----BEGIN RSA PRIVATE KEY-----\n§\n§\n-----END RSA PRIVATE KEY-----\ndone\n";
    let mut masker = LineMasker::new(&Redactor::default(), &[]);
    key.replace('§', "b3Blb/nNza+C1=").lines().for_each(|line| masker.push(line));
    assert_eq!(masker.take(), key.replace('§', MASK));
}

#[test]
fn no_text_makes_masking_panic_or_lose_a_line() {
    let pieces: Vec<&str> =
        "token|--user|-u|://|@|:|=|/|\"|'|\\| |\n|é|x7Kq2mZ9|{|}|,|;|?sig|Bearer|ü-x|│|..|…|<|</|>|value=|  "
            .split('|')
            .collect();
    let redactor = Redactor::for_plan(&plan(r#"secret: ["ü-x", "a b"]"#), Variables::new());
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..5000 {
        let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_eq!(redactor.mask(&text).matches('\n').count(), text.matches('\n').count(), "{text:?}");
        redactor.mask_command(&mut [text], &mut Variables::new());
    }
}
