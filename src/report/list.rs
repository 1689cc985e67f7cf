//! Lists that keep their order.

/// Each item once, in the order of its first appearance.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        seen.extend((!seen.contains(&item)).then_some(item));
    }
    seen
}
