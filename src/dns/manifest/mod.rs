//! Kubernetes objects as people save them. Pure.

pub mod dns;
mod file;
mod labels;
mod object;
pub mod placeholder;
mod placeholder_syntax;
pub mod rbac;
mod status;

pub use file::{File, Kind, Object, parse};
pub use labels::{selector, selects};
pub use object::{
    SERVICE_LABEL, addresses, list_at, name, serves_dns, share_namespace, split_image, text_at, title, validate_object,
};
pub use status::{is_ready, is_rolled_out, is_terminating, trouble};
