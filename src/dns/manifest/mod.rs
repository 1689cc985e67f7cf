//! Kubernetes objects as people save them. Pure.

pub mod dns;
mod file;
mod labels;
mod object;
pub mod placeholder;
mod placeholder_syntax;
pub mod rbac;
pub mod rewrite;

pub use file::{File, Kind, Object, parse};
pub use labels::selects;
pub use object::{
    SERVICE_LABEL, addresses, dns_ports, list_at, name, serves_dns, share_namespace, split_image, text_at, title,
    validate_object,
};
