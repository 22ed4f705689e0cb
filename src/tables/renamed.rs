//! The names that one event has had in different generations, from `data/renamed.tsv`.

const RENAMED: &str = include_str!("../../data/renamed.tsv");

fn rows() -> impl Iterator<Item = &'static str> {
    RENAMED.lines().filter(|row| !row.starts_with('#'))
}

/// Every name of the event that has this lower-case, dotted one. Empty if it was never renamed.
pub(crate) fn names_over_time(name: &str) -> Vec<String> {
    let (event, umask) = name.split_once('.').unwrap_or_default();
    let is_named = |own: &str| own == name || own.strip_suffix(".*") == Some(event);
    let with_name = rows().filter(|row| row.split(' ').any(is_named));
    with_name.flat_map(|row| row.split(' ')).map(|own| own.replace('*', umask)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::Tables;

    #[test]
    fn some_cpu_has_each_name() {
        let tables = Tables::built_in();
        let names = rows().flat_map(|row| row.split(' '));
        let is_known = |name: &str| {
            name.strip_suffix(".*")
                .map_or_else(|| !tables.models_with_event(name).is_empty(), |event| tables.has_umasks_of(event))
        };
        assert_eq!(names.filter(|name| !is_known(name)).collect::<Vec<_>>(), [""; 0]);
    }
}
