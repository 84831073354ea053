//! Ban files. srcds writes its list over the file, which loses every line that it failed to parse,
//! and the whole file if nobody ran `exec` on it. We edit the file instead: a ban leaves it only
//! when it was lifted.

use std::collections::HashSet;

use super::list::{Ban, BanList, parse_minutes};
use super::replace::edit_file;
use super::target::BanTarget;
use crate::console::{Args, FileError, GameDir, split_commands};

/// Brings the target's file in `cfg/` up to date with the permanent bans of `list`.
/// With `also_runs`, the file gets a line that runs that other file, unless it has one.
pub fn write<T: BanTarget>(
    list: &mut BanList<T>,
    dir: &GameDir,
    also_runs: Option<&str>,
) -> Result<(), FileError> {
    edit_file(dir, &format!("cfg/{}", T::FILE), |before| {
        let mut after = edit(before.unwrap_or(T::FIRST_LINE), list);
        let line = also_runs.map(|file| format!("exec {file}"));
        let line = line.filter(|line| !after.lines().any(|it| it.trim() == line));
        after.extend(line.map(|line| line + "\n"));
        Ok(after)
    })?;
    list.mark_written();
    Ok(())
}

fn edit<T: BanTarget>(before: &str, list: &BanList<T>) -> String {
    let mut after = String::new();
    let mut written = HashSet::new();
    let mut stays = |command: &&str| match parse::<T>(command) {
        Some((target, true)) => {
            written.insert(target);
            !list.was_lifted(target)
        }
        // Left in, a timed ban would start afresh at every map.
        Some((target, false)) => list.expiry(target).is_none() && !list.was_lifted(target),
        None => true,
    };
    for line in before.lines() {
        let commands = split_commands(line).map(|(_, command)| command);
        let (kept, gone): (Vec<_>, Vec<_>) = commands.partition(&mut stays);
        match (gone.is_empty(), kept.is_empty()) {
            (true, _) => after.extend([line, "\n"]),
            (false, false) => after.extend([&kept.join("; "), "\n"]),
            (false, true) => {}
        }
    }
    for target in list.permanent().filter(|target| !written.contains(target)) {
        let comment = list.get(target).map(Ban::comment).unwrap_or_default();
        after += &format!("{} 0 {target}{comment}\n", T::COMMANDS[0]);
    }
    after
}

/// The target of a ban command, and whether the ban is permanent.
fn parse<T: BanTarget>(command: &str) -> Option<(T, bool)> {
    let args = Args::parse(command);
    T::COMMANDS.iter().find(|name| name.eq_ignore_ascii_case(args.name()))?;
    let [minutes, target, ..] = args.words()[..] else { return None };
    Some((target.parse().ok()?, parse_minutes(minutes).ok()?.is_zero()))
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use headwater_protocol::time::Time;

    use super::*;
    use crate::admin::bans::list::Expiry;
    use crate::admin::bans::target::Account;

    const SOON: Expiry = Expiry::Until(Time::from_nanos(1));

    fn list(accounts: &[u32]) -> BanList<Account> {
        let mut list = BanList::default();
        accounts.iter().try_for_each(|&n| list.insert(Account(n), Expiry::Permanent)).unwrap();
        list
    }

    #[test]
    fn comments_unparsed_lines_and_bans_never_loaded_all_stay() {
        let before =
            "// cheats\nbanid 0 STEAM_0:1:3 // aimbot\nbanid 0 STEAM_ID_LAN\nbanid 0 [U:1:9]";
        assert_eq!(edit(before, &list(&[7, 8])), format!("{before}\nbanid 0 [U:1:8]\n"));
    }

    #[test]
    fn a_lifted_ban_leaves_in_every_spelling_and_takes_no_neighbour_along() {
        let mut list = list(&[7]);
        list.remove(Account(7));
        let before = "BanID 0.0 \"STEAM_0:1:3\"\nbanid 0 [U:1:7]; banid 0 what\n";
        assert_eq!(edit(before, &list), "banid 0 what\n");
    }

    #[test]
    fn a_timed_ban_is_not_written_and_ends_only_a_permanent_one_that_was_loaded() {
        let mut list = list(&[1]);
        (1..=4).try_for_each(|n| list.insert(Account(n), SOON)).unwrap();
        let before = "banid 0 [U:1:1]\nbanid 0 [U:1:2]\nbanid 5 [U:1:3]\nbanid 5 [U:1:5]\n";
        assert_eq!(edit(before, &list), "banid 0 [U:1:2]\nbanid 5 [U:1:5]\n");
    }

    #[test]
    fn a_linked_file_stays_linked_and_keeps_its_mode() {
        let root = tempfile::tempdir().unwrap();
        let shared = root.path().join("shared.cfg");
        fs::write(&shared, "banid 0 [U:1:1]\n").unwrap();
        fs::set_permissions(&shared, Permissions::from_mode(0o640)).unwrap();
        fs::create_dir(root.path().join("cfg")).unwrap();
        std::os::unix::fs::symlink(&shared, root.path().join("cfg/banned_user.cfg")).unwrap();

        write(&mut list(&[2]), &GameDir::new(root.path()), None).unwrap();
        assert_eq!(fs::read_to_string(&shared).unwrap(), "banid 0 [U:1:1]\nbanid 0 [U:1:2]\n");
        assert_eq!(fs::metadata(&shared).unwrap().mode() & 0o777, 0o640);
    }
}
