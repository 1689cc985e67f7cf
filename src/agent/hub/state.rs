//! What all of the hub's connections share.

use super::cache::Cache;
use super::link::Link;

pub struct Hub {
    pub link: Link,
    pub cache: Cache,
    pub cache_discovery: bool,
}
