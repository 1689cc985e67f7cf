//! Whom `probe` asks, and for what: in flags, or in the words that `dig` takes.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;

use crate::model::{self, Diagnostic, QueryType, ResolvConf};
use crate::scenario::read_text;

#[derive(clap::Args)]
pub struct QuestionArgs {
    /// As for dig: @SERVER, the name to ask for, and a type
    #[arg(value_name = "[@SERVER] NAME [TYPE]")]
    words: Vec<String>,
    /// Whom to ask: an address, with or without a port, or a host's name [default: the first of /etc/resolv.conf]
    #[arg(long)]
    server: Option<String>,
    /// The server's port [default: 53]
    #[arg(short, long)]
    port: Option<u16>,
    /// What to ask for
    #[arg(long)]
    name: Option<String>,
    /// [default: A, or AAAA if an IPv6 address is expected]
    #[arg(long = "type", value_name = "TYPE")]
    query_type: Option<QueryType>,
}

#[derive(Debug, PartialEq)]
pub struct Question {
    pub server: SocketAddr,
    pub name: String,
    pub query_type: Option<QueryType>,
}

impl QuestionArgs {
    pub fn question(&self, resolv_conf: &Path) -> Result<Question, Diagnostic> {
        let usage = |problem: &str| {
            Diagnostic::new(problem).help("write [@SERVER] NAME [TYPE], such as @127.0.0.1 example.org")
        };
        let servers: Vec<&str> =
            self.words.iter().filter_map(|it| it.strip_prefix('@')).chain(self.server.as_deref()).collect();
        let mut rest = self.name.iter().chain(&self.words).filter(|word| !word.starts_with('@'));
        let name = rest.next().ok_or_else(|| usage("there is no name to ask for"))?;
        model::parse_name(name)?;
        let types: Vec<QueryType> =
            rest.map(|word| word.parse()).chain(self.query_type.map(Ok)).collect::<Result<_, _>>()?;
        let mut server = match (&servers[..], types.len()) {
            ([], 0 | 1) => machines_own(resolv_conf)?,
            ([server], 0 | 1) => model::parse_server(server).or_else(|_| look_up(server))?,
            _ => return Err(usage("a probe asks one server for one type")),
        };
        self.port.inspect(|port| server.set_port(*port));
        Ok(Question { server, name: name.clone(), query_type: types.first().copied() })
    }
}

fn machines_own(resolv_conf: &Path) -> Result<SocketAddr, Diagnostic> {
    let help = "name one with @SERVER";
    let file = ResolvConf::parse(&read_text(resolv_conf).map_err(|problem| problem.help(help))?);
    file.first_server().ok_or_else(|| Diagnostic::new(format!("{} names no server", resolv_conf.display())).help(help))
}

fn look_up(host: &str) -> Result<SocketAddr, Diagnostic> {
    let found = if host.contains(':') { host.to_socket_addrs() } else { (host, 53).to_socket_addrs() };
    let first = found.ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    first.ok_or_else(|| {
        Diagnostic::new(format!("{host:?} is not a server's address or name")).help("write IP or IP:PORT")
    })
}

#[cfg(test)]
#[rstest::rstest]
#[case("db.example", Ok("192.0.2.53:53 db.example"))]
#[case("@192.0.2.1 db.example aaaa", Ok("192.0.2.1:53 db.example AAAA"))]
#[case("db.example @::1 -p 5353", Ok("[::1]:5353 db.example"))]
#[case("@localhost:54 --name db.example --type TXT", Ok("127.0.0.1:54 db.example TXT"))]
#[case("--server 192.0.2.1:54 --name db.example", Ok("192.0.2.1:54 db.example"))]
#[case("@192.0.2.1", Err("no name"))]
#[case("@192.0.2.1 --server 192.0.2.2 db.example", Err("one server"))]
#[case("db.example A --type TXT", Err("one type"))]
#[case("db.example other.example", Err("other.example"))]
#[case("@192.0.2.1:99999 db.example", Err("not a server's address"))]
fn a_question_is_written_as_for_dig_or_in_flags(#[case] line: &str, #[case] wanted: Result<&str, &str>) {
    #[derive(clap::Parser)]
    struct Command {
        #[command(flatten)]
        args: QuestionArgs,
    }
    let resolv_conf = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&resolv_conf, "# ours\nsearch a.example\nnameserver 192.0.2.53\nnameserver 192.0.2.54\n").unwrap();
    let command: Command = clap::Parser::parse_from(["probe"].into_iter().chain(line.split(' ')));
    match (command.args.question(resolv_conf.path()), wanted) {
        (Ok(Question { server, name, query_type }), Ok(wanted)) => {
            let query_type = query_type.map(|it| format!(" {it}")).unwrap_or_default();
            assert_eq!(format!("{server} {name}{query_type}"), wanted);
        }
        (Err(refusal), Err(words)) => assert!(refusal.message.contains(words), "{refusal}"),
        (got, _) => panic!("{got:?}"),
    }
}
