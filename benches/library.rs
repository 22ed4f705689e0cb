//! The library beside libpfm, as each resolves every name once.
//!
//! `benches/run` gives it libpfm's shared object in `LIBPFM`. It prints the seconds that each takes for a name,
//! and then lspmu's floor: a new catalog's first name, and then as many names that need no table and no PMU.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::time::Instant;

use lspmu::Catalog;

const ROUNDS: usize = 501;

/// `pfm_perf_encode_arg_t`
#[repr(C)]
struct EncodeArg {
    attr: *mut c_void,
    text: *mut *mut c_char,
    size: usize,
    rest: [c_int; 4],
}

type Encode = unsafe extern "C" fn(*const c_char, c_int, c_int, *mut EncodeArg) -> c_int;

const USER_AND_KERNEL: c_int = 0x9;
const PERF_EVENT_EXT: c_int = 2;

/// libpfm's `pfm_get_os_event_encoding`, as a test of whether it takes a name.
fn libpfm() -> Option<impl Fn(&CStr) -> bool> {
    let path = CString::new(std::env::var("LIBPFM").ok()?).ok()?;
    // SAFETY: the two symbols have the types that libpfm's header gives them.
    let encode = unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "cannot load {path:?}");
        let initialize: unsafe extern "C" fn() -> c_int =
            std::mem::transmute(libc::dlsym(library, c"pfm_initialize".as_ptr()));
        assert_eq!(initialize(), 0);
        std::mem::transmute::<*mut c_void, Encode>(libc::dlsym(library, c"pfm_get_os_event_encoding".as_ptr()))
    };
    Some(move |name: &CStr| {
        let mut attr = [0_u64; 32];
        let mut arg = EncodeArg {
            attr: attr.as_mut_ptr().cast(),
            text: std::ptr::null_mut(),
            size: size_of::<EncodeArg>(),
            rest: [0; 4],
        };
        // SAFETY: `attr` is zeroed, and larger than any perf_event_attr.
        unsafe { encode(name.as_ptr(), USER_AND_KERNEL, PERF_EVENT_EXT, &mut arg) == 0 }
    })
}

/// Every `spr::EVENT:UMASK`, and every event that has no unit masks.
fn spr_names() -> Vec<String> {
    let (mut names, mut event) = (Vec::<String>::new(), String::new());
    for name in include_str!("../data/libpfm/spr.tsv").lines().filter_map(|line| line.split('\t').next()) {
        if name.starts_with(':') {
            names.pop_if(|last| *last == event);
            names.push(format!("{event}{name}"));
        } else if !name.starts_with('@') {
            event = format!("spr::{name}");
            names.push(event.clone());
        }
    }
    names
}

fn main() {
    let catalog = Catalog::live().unwrap();
    let Some(libpfm) = libpfm() else { return eprintln!("`benches/run` runs this benchmark") };
    let mut names: Vec<_> = spr_names().into_iter().map(|name| (CString::new(name.clone()).unwrap(), name)).collect();
    names.retain(|(in_c, name)| catalog.resolve(name).is_ok() && libpfm(in_c));

    assert!(names.len() > 200, "only {} names resolve in both", names.len());
    let time = |work: &dyn Fn(&Catalog) -> bool| {
        // On a new catalog each time, as in a program that resolves its names once.
        let (fresh, start) = (Catalog::live().unwrap(), Instant::now());
        assert!(work(&fresh));
        start.elapsed().as_secs_f64() / names.len() as f64
    };
    let round = |_| {
        (
            time(&|fresh| names.iter().all(|(_, name)| fresh.resolve(name).is_ok())),
            time(&|_| names.iter().all(|(name, _)| libpfm(name))),
            time(&|fresh| {
                fresh.resolve(&names[0].1).is_ok()
                    && names[1..].iter().all(|_| fresh.resolve("perf::cpu-clock").is_ok())
            }),
        )
    };
    let (ours, theirs, floor): (Vec<_>, Vec<_>, Vec<_>) = (0..ROUNDS).map(round).collect();
    for mut times in [ours, theirs, floor] {
        times.sort_by(f64::total_cmp);
        println!("{}", times[ROUNDS / 2]);
    }
}
