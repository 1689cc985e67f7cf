//! Corefiles as clusters have them, with the slips that people make. Nothing here knows which of them load.

use fastrand::Rng;

/// A plugin on each line, and below it, indented, the options that it may get.
const PLUGINS: &str = include_str!("plugins.txt");
const ZONES: &str = ". .:53 dns://.:53 .:5353 example.com Example.com example.com.:53 cluster.local:53 corp.test \
                     192.0.2.0/24 2.0.192.in-addr.arpa 198.51.100.0/23 2001:db8::/32 in-addr.arpa:53 a.test,";
const WORDS: &str = "0 1 -1 5 30 1k 70000 5s 0s 5S 1.5h 1d -3s 50% 5% . * on true IN A AAA :53 :http 8080 192.0.2.300 \
                     192.0.2.1 192.0.2.1:99999 ::1 10.0.0.0/33 dns.example a..b insecure random fallthrough { } \"\" # ( [a";

type Lines = Vec<Vec<String>>;

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

fn one_of(pool: &str, random: &mut Rng) -> String {
    random.choice(words(pool)).unwrap()
}

fn plugins(count: usize, random: &mut Rng) -> Lines {
    let all: Vec<&str> = PLUGINS.lines().collect();
    let mut known: Vec<&[&str]> = all.chunk_by(|_, next| next.starts_with(' ')).collect();
    random.shuffle(&mut known);
    let mut lines = Lines::new();
    for plugin in &known[..count] {
        lines.push(words(plugin[0]));
        let options: Lines = plugin[1..].iter().filter(|_| random.bool()).map(|line| words(line)).collect();
        if !options.is_empty() {
            lines.last_mut().unwrap().push("{".into());
            lines.extend(options.into_iter().chain([words("}")]));
        }
    }
    lines
}

fn slip(lines: &mut Lines, random: &mut Rng) {
    let (row, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
    let line = &mut lines[row];
    let Some(at) = random.choice(0..line.len()) else { return };
    match random.u8(..12) {
        0 => drop(line.remove(at)),
        1 => line.insert(at + 1, one_of(WORDS, random)),
        2..=4 => line[at] = one_of(WORDS, random),
        5 => drop(line[at].pop()),
        6 => line[at] = if random.bool() { line[at].to_uppercase() } else { format!("\"{}\"", line[at]) },
        7 if at > 0 => {
            let glued = line.remove(at);
            line[at - 1] += &glued;
        }
        8 => {
            let rest = line.split_off(at);
            lines.insert(row + 1, rest);
        }
        9 if row > 0 => {
            let joined = lines.remove(row);
            lines[row - 1].extend(joined);
        }
        10 => lines.insert(other, lines[row].clone()),
        _ => lines.swap(row, other),
    }
}

pub fn corefile(random: &mut Rng) -> String {
    let (mut lines, has_snippet) = (Lines::new(), random.u8(..6) == 0);
    if has_snippet {
        lines.extend([vec![words("(common) {")], plugins(random.usize(1..3), random), vec![words("}")]].concat());
    }
    for _ in 0..random.choice([1, 1, 1, 2, 2, 3]).unwrap() {
        lines.push(words(&format!("{} {{", one_of(ZONES, random).replace(',', ", b.test"))));
        lines.extend(has_snippet.then(|| words("import common")));
        lines.extend(plugins(random.usize(1..6), random));
        lines.extend((random.u8(..10) == 0).then(|| words("import custom/*.override")));
        lines.push(words("}"));
    }
    for _ in 0..random.choice([0, 0, 0, 1, 1, 1, 2]).unwrap() {
        slip(&mut lines, random);
    }
    lines.iter().map(|line| line.join(" ") + "\n").collect()
}
