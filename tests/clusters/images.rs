use super::common::dnsdrill;
use super::{as_expected, find, out, run_aloud, scenario, verdicts};

#[test]
#[ignore = "makes real clusters"]
fn the_users_own_binary_and_image_are_what_runs() {
    let dir = out("own-images");
    run_aloud(dnsdrill(&["sandbox", "--", "tests/clusters/images/make.sh"]).arg(&dir)).exits(0);
    let mut command = scenario("images", "tests/clusters/images/scenario.yaml");
    command.arg("--coredns-binary").arg(dir.join("coredns")).arg("--load-image").arg(dir.join("image.tar"));
    let result = as_expected(run_aloud(&mut command));
    std::fs::remove_dir_all(dir).unwrap();

    assert_eq!(verdicts(&result), ["binary pass", "image pass"]);
    for (variant, version, origin) in [("binary", "1.8.4", "is the binary"), ("image", "1.11.1", "is registry.example")]
    {
        let run = find(&result["runs"], "variant", variant);
        assert_eq!(run["versions"]["coredns"], version);
        assert!(run["standIns"].to_string().contains(&format!("CoreDNS {version} {origin}")), "{}", run["standIns"]);
    }
}
