//! The read-back tool's name, which must differ between servers and still be one that model APIs accept.

const SUFFIX: &str = "read_result";
/// The longest tool name that model APIs accept. One name over it fails every request.
const LONGEST_NAME: usize = 64;
/// What hosts put around a server's name to prefix its tools, as in `mcp__NAME__`.
const HOST_PREFIX: usize = "mcp____".len();

/// `<server>_read_result`, with as much of the server's name as fits behind a host's prefix.
pub(super) fn for_server(server: &str) -> String {
    let words = server.split(|character: char| !character.is_ascii_alphanumeric() && character != '-');
    let mut plain = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if plain.is_empty() {
        plain.push_str("toolsight");
    }
    let room = LONGEST_NAME.saturating_sub(HOST_PREFIX + server.chars().count() + "_".len() + SUFFIX.len());
    if plain.len() <= room {
        return format!("{plain}_{SUFFIX}");
    }
    // What is cut may be all that tells two servers apart, so a hash of the whole name follows.
    let hash = server.bytes().fold(0_u16, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    match room.checked_sub("-0000".len()) {
        Some(kept @ 1..) => format!("{}-{hash:04x}_{SUFFIX}", plain[..kept].trim_end_matches(['-', '_'])),
        _ => SUFFIX.to_owned(),
    }
}

pub(super) fn is_read_back(name: &str) -> bool {
    name.strip_suffix(SUFFIX).is_some_and(|server| server.is_empty() || server.ends_with('_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_fits_behind_a_hosts_prefix() {
        for length in 1..=46 {
            let server = &"a-long-name-of-some-server-for-a-team-in-eu-west"[..length];
            let name = for_server(server);
            assert!(format!("mcp__{server}__{name}").len() <= 64 && is_read_back(&name), "{name}");
            assert_eq!(name == format!("{server}_read_result"), length <= 22, "{name}");
        }
    }

    #[test]
    fn servers_whose_names_differ_only_at_the_end_get_different_tools() {
        assert_ne!(for_server("finance-warehouse-reports-eu"), for_server("finance-warehouse-reports-us"));
    }
}
