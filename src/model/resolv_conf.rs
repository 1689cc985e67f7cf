//! The settings of a resolv.conf.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, SocketAddr};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResolvConf {
    pub servers: Vec<String>,
    pub search: Vec<String>,
    /// Each whole option, by its name.
    pub options: BTreeMap<String, String>,
}

impl ResolvConf {
    pub fn name_servers(&self) -> Vec<IpAddr> {
        self.servers.iter().filter_map(|server| server.parse().ok()).collect()
    }

    /// The one that a query goes to first.
    pub fn first_server(&self) -> Option<SocketAddr> {
        self.name_servers().first().map(|address| SocketAddr::new(*address, 53))
    }

    pub fn parse(text: &str) -> Self {
        let mut file = Self::default();
        for line in text.lines() {
            let mut words = line.split_whitespace();
            match words.next() {
                Some("nameserver") => file.servers.extend(words.next().map(str::to_owned)),
                Some("search") => file.search = words.map(|domain| domain.trim_end_matches('.').to_owned()).collect(),
                Some("options") => words.for_each(|option| file.set(option)),
                _ => {}
            }
        }
        file.search.retain(|domain| !domain.is_empty());
        file
    }

    pub fn set(&mut self, option: &str) {
        self.options.insert(option.split(':').next().unwrap_or(option).to_owned(), option.to_owned());
    }
}

impl fmt::Display for ResolvConf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options: Vec<&str> = self.options.values().map(String::as_str).collect();
        write!(
            f,
            "nameserver {}; search {}; options {}",
            self.servers.join(" "),
            self.search.join(" "),
            options.join(" ")
        )
    }
}
