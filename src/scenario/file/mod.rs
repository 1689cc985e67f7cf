//! The file format: from YAML with variants and parameters to plans, and from a plan back to YAML.

mod format;
mod load;
mod other_topologies;
mod params;
mod schema;
mod source;

pub use load::Scenario;
pub use schema::schema;
pub use source::Source;
