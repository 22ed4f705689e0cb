//! Expands an event's name into plain words.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use super::data;
use super::rows::index;
use crate::text::{Cut, before, lines_of};
use crate::vendor::Vendor;

static GLOSSARY: &str = include_str!("../../data/glossary.txt");
/// The expansion of a word that adds nothing, such as the `pm` that starts all of POWER's names.
const LEFT_OUT: &str = "-";

/// What the words and phrases in one vendor's names stand for.
#[derive(Debug)]
pub(crate) struct Glossary {
    sections: Vec<Section>,
}

#[derive(Debug)]
struct Section {
    /// Where its entries are in the file.
    entries: Range<usize>,
    /// If it is for some events only, how their names start.
    starts: Option<&'static str>,
}

/// The index of the file's entries, by their keys and by the first words of their keys. A position is an offset.
#[allow(dead_code, reason = "only build.rs uses it")]
pub(crate) fn compile_index() -> Vec<u8> {
    let (mut pairs, mut phrase_starts) = (Vec::new(), HashSet::new());
    for line in lines_of(GLOSSARY).filter(|line| !line.is_empty() && !line.starts_with(['#', '@'])) {
        let (key, offset) = (before(line, b'\t'), line.as_ptr().addr() - GLOSSARY.as_ptr().addr());
        let starts = key.match_indices('_').map(|(end, _)| &key[..end]).filter(|start| phrase_starts.insert(*start));
        pairs.extend(starts.chain([key]).map(|words| (index::hash_of_name(words, ""), offset)));
    }
    index::to_bytes(pairs.into_iter(), GLOSSARY.len())
}

impl Glossary {
    pub fn for_vendor(vendor: Option<Vendor>) -> Self {
        let bounds: Vec<_> = memchr::memchr_iter(b'@', GLOSSARY.as_bytes())
            .filter(|&at| GLOSSARY[..at].ends_with('\n'))
            .chain([GLOSSARY.len()])
            .collect();
        let section = |&[start, end]: &[usize; 2]| {
            let heading = before(&GLOSSARY[start + 1..], b'\n');
            let (owner, starts) = heading.cut(b' ').map_or((heading, None), |(owner, starts)| (owner, Some(starts)));
            (owner == "all" || Some(owner) == vendor.map(Vendor::key))
                .then_some(Section { entries: start..end, starts })
        };
        Self { sections: bounds.array_windows().filter_map(section).collect() }
    }

    /// What a key means in the event `name`, and whether it starts a longer key. A meaning for some events goes first,
    /// and then the later one.
    fn look_up(&self, key: &str, name: &str) -> (Option<&'static str>, bool) {
        let fits = |start: &str| name.starts_with(start) || start.strip_suffix('$') == Some(name);
        let (mut general, mut special, mut starts_a_phrase) = (None, None, false);
        for offset in index::positions(data::glossary_index(), GLOSSARY.len(), index::hash_of_name(key, "")) {
            let Some(rest) = GLOSSARY[offset..].strip_prefix(key) else { continue };
            let words = match rest.as_bytes()[0] {
                b'\t' => before(&rest[1..], b'\n'),
                // A key that stands alone means itself.
                b'\n' => &GLOSSARY[offset..offset + key.len()],
                next => {
                    starts_a_phrase |= next == b'_';
                    continue;
                }
            };
            match self.sections.iter().find(|section| section.entries.contains(&offset)).map(|section| section.starts) {
                Some(None) => general = Some(words),
                Some(Some(starts)) if starts.pieces(b' ').any(fits) => special = Some(words),
                _ => {}
            }
        }
        (special.or(general), starts_a_phrase)
    }

    /// The words for the longest key that `text` starts with, and that key's length.
    fn longest_key(&self, text: &str, name: &str) -> Option<(&'static str, usize)> {
        let (mut longest, mut start) = (None, 0);
        while let Some(rest) = text.get(start..) {
            let end = start + before(rest, b'_').len();
            let (words, starts_a_phrase) = self.look_up(&text[..end], name);
            longest = words.map(|words| (words, end)).or(longest);
            if !starts_a_phrase {
                break;
            }
            start = end + 1;
        }
        longest
    }

    /// The longest phrase at the start of `text`, which is a part of `name`, and what follows it.
    fn next_piece<'a>(&self, text: &'a str, name: &str) -> (Piece<'a>, &'a str) {
        if let Some((words, end)) = self.longest_key(text, name) {
            return (Piece { words, number: "" }, text.get(end + 1..).unwrap_or_default());
        }
        let (word, after) = text.cut(b'_').unwrap_or((text, ""));
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        match self.longest_key(stem, name) {
            Some((words, _)) if words != LEFT_OUT => (Piece { words, number: &word[stem.len()..] }, after),
            _ => (Piece { words: word, number: "" }, after),
        }
    }

    /// `name` is in lower case, with dots between its parts.
    pub fn describe(&self, name: &str) -> String {
        let mut text = String::with_capacity(name.len() * 4);
        let name = if name.cut(b'-').is_some() { Cow::from(name.replace('-', "_")) } else { Cow::from(name) };
        for (index, part) in name.pieces(b'.').filter(|part| !part.is_empty()).enumerate() {
            let (mut rest, mut starts_the_part) = (part, true);
            while !rest.is_empty() {
                let piece;
                (piece, rest) = self.next_piece(rest, &name);
                if piece.words == LEFT_OUT {
                    continue;
                }
                let is_outcome = index > 0 && rest.is_empty() && matches!(piece.words, "hit" | "miss");
                text += match (starts_the_part, index) {
                    _ if text.is_empty() => "",
                    (true, 1) => ": ",
                    (true, _) => ", ",
                    (false, _) if is_outcome && !ends_with_a_cache(&text) => ", ",
                    (false, _) => " ",
                };
                text += piece.words;
                if !piece.number.is_empty() {
                    text.extend([" ", piece.number]);
                }
                starts_the_part = false;
            }
            // An expansion may end with a comma, for the words that usually follow it.
            text.truncate(text.trim_end_matches(',').len());
        }
        if let Some(first) = text.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        if text.is_empty() { name.into_owned() } else { text }
    }

    /// How many of the name's words the glossary knows, and how many it has. Numbers do not count.
    #[cfg(test)]
    pub fn coverage(&self, name: &str) -> (usize, usize) {
        let (mut known, mut all) = (0, 0);
        for mut rest in name.pieces(b'.') {
            while !rest.is_empty() {
                let (piece, after) = self.next_piece(rest, name);
                let taken = &rest[..rest.len() - after.len()];
                let words = taken.pieces(b'_').filter(|word| word.contains(char::is_alphabetic)).count();
                all += words;
                if !std::ptr::eq(piece.words.as_ptr(), rest.as_ptr()) {
                    known += words;
                }
                rest = after;
            }
        }
        (known, all)
    }
}

/// The words for one word or phrase of a name, and the number that ended it, as in `port3`.
struct Piece<'a> {
    words: &'a str,
    number: &'a str,
}

/// "L2 miss" is one thing, where "demand read, miss" is two.
fn ends_with_a_cache(text: &str) -> bool {
    ["L1", "L2", "L3", "TLB", "cache"].iter().any(|cache| text.ends_with(cache))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::collection::Tables;

    #[test]
    fn a_name_reads_as_words() {
        let glossary = Glossary::for_vendor(Some(Vendor::Intel));
        assert_eq!(glossary.describe("l2_rqsts.demand_data_rd_miss"), "L2 requests: demand data read, miss");
        assert_eq!(glossary.describe("zzz_port3.qqq"), "Zzz port 3: qqq");
    }

    #[test]
    fn a_word_means_what_it_does_in_that_event() {
        for (vendor, name, words) in [
            ("intel", "topdown_m.retiring", "Top-down metrics: retiring"),
            ("intel", "l2_lines_in.m", "L2 lines in: modified state"),
            ("intel", "unc_cha_snoop_resp.rsps", "Caching/home agent (CHA) snoop response: line kept shared"),
            ("intel", "unc_upi_l1_power_cycles", "Socket link (UPI) cycles shut down (L1)"),
            ("intel", "unc_cha_ring_bounces_horz.ad", "Caching/home agent (CHA) ring bounces horizontal: address ring"),
            (
                "intel",
                "mem_load_l3_hit_retired.xsnp_fwd",
                "Retired loads that hit L3: cross-core snoop forwarded modified data (HITM)",
            ),
            ("intel", "idq_bubbles.core", "Issue slots that the frontend left empty: all"),
            ("intel", "uops_executed.core", "Micro-ops executed: by both threads of the core"),
            ("intel", "uops_dispatched.port_2_3_10", "Micro-ops dispatched: ports 2, 3 and 10"),
            (
                "amd",
                "l2_cache_req_stat.ls_rd_blk_x",
                "L2 requests from the core: data cache store or state change, hit",
            ),
            ("amd", "l2_request_g1.rd_blk_x", "L2 requests, common kinds: data cache store"),
            (
                "amd",
                "ls_dmnd_fills_from_sys.dram_io_far",
                "Demand data cache fills: from DRAM or I/O of another NUMA node",
            ),
            ("amd", "l3_xi_sampled_latency.all", "L3 miss latency, sampled: all"),
            (
                "intel",
                "unc_cha_tor_inserts.ia_miss",
                "Caching/home agent (CHA) request table (TOR) inserts: from cores, LLC miss",
            ),
            ("powerpc", "pm_xfer_from_src_pmc4", "Data cache reload from the source selected for counter 4"),
            ("arm", "l1d_cache", "L1 data cache access"),
            ("arm", "l1d_cache_refill", "L1 data cache refill (miss)"),
            ("arm", "sample_feed_lat", "Statistical profiling (SPE) sample taken, over the minimum latency"),
            ("powerpc", "pm_run_cyc_st_mode", "Non-idle cycles in single-thread mode"),
            ("powerpc", "pm_st_cmpl", "Store completed"),
            ("powerpc", "pm_data_from_r_oc_mem", "Data cache reload from a remote chip's OpenCAPI memory"),
        ] {
            assert_eq!(Glossary::for_vendor(Vendor::from_key(vendor)).describe(name), words);
        }
    }

    #[test]
    fn current_cpus_are_covered() {
        let tables = Tables::built_in();
        for models in [
            "sapphirerapids emeraldrapids graniterapids sierraforest clearwaterforest alderlake meteorlake arrowlake lunarlake pantherlake",
            "amdzen3 amdzen4 amdzen5 amdzen6",
            "neoverse-n1 neoverse-v1 neoverse-n2-v2 neoverse-n3 neoverse-v3 cortex-a710 cortex-x2 ampereone ampereonex t410",
        ] {
            let mut sum = (0, 0);
            for name in models.pieces(b' ') {
                let model = tables.model(name).unwrap();
                let glossary = Glossary::for_vendor(model.vendor);
                let core = model.sections.iter().filter(|section| section.is_for_a_core());
                let counts = core.flat_map(|section| section.rows.iter()).map(|event| glossary.coverage(event.name));
                let (known, all) = counts.fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
                assert!(all > 0 && known * 100 >= all * 95, "{name}: {known} of {all} words");
                sum = (sum.0 + known, sum.1 + all);
            }
            println!("{} of {} words in {models}", sum.0, sum.1);
        }
    }
}
