//! A sink in Rust, with no crates and no C: one event's total in each run, a line for each.
//!
//!     rustc --edition 2021 --crate-type cdylib -O sink-series.rs -o sink-series.so
//!     perfrig run -e page-faults -o series -s sink.series.event=page-faults -- ls
//!
//! The ABI's structs grow only at the end, so each is declared as far as it is used. Those that the
//! plugin fills in start with their size, and the host takes the rest to be zero.

use std::ffi::{c_void, CStr};
use std::mem::size_of;
use std::os::raw::c_char;
use std::ptr::{null, null_mut};

const PLUGIN_SINK: u32 = 2;
const OPTION_TEXT: u32 = 0;
const OPTION_REQUIRED: u32 = 1 << 16;
const RUN_FAILED: u32 = 1 << 3;
const COUNT_INTEGER: u32 = 1 << 0;
const STATUS_NAMES: [&str; 6] =
    ["counted", "scaled", "simulated", "not_counted", "unsupported", "implausible"];

type Text = *const c_char;
type Error = *mut c_void;
type Unused = *const c_void;

#[repr(C)]
struct Host {
    size: u32,
    abi_minor: u32,
    instance: Text,
    error_to_warn: [Unused; 4],
    option: unsafe extern "C" fn(*const Host, Text) -> Text,
    option_number_to_resolve: [Unused; 4],
    output: *const Output,
}

#[repr(C)]
struct Output {
    size: usize,
    info: Unused,
    write: unsafe extern "C" fn(*const Host, *const u8, usize),
}

#[repr(C)]
struct Count {
    name: Text,
    event: Text,
    group: Text,
    scope: Text,
    unit: Text,
    reason: Text,
    value: f64,
    integer: u64,
    enabled_ns: u64,
    running_ns: u64,
    status: u32,
    flags: u32,
}

#[repr(C)]
struct Run {
    workload: Text,
    hostname: Text,
    repeat: u32,
    flags: u32,
    rank_to_reserved: [u32; 4],
    wall_ns_to_max_rss_bytes: [u64; 5],
    counts: *const *const Count,
    count_count: usize,
}

#[repr(C)]
struct PluginOption {
    name: Text,
    help: Text,
    fallback: Text,
    choices: Text,
    kind: u32,
    reserved: u32,
}

#[repr(C)]
struct Sink {
    size: u32,
    flags: u32,
    default_path: Text,
    needs_to_records: [Unused; 7],
    end_run: unsafe extern "C" fn(*const Host, *const Run) -> Error,
}

#[repr(C)]
pub struct Plugin {
    size: u32,
    abi_major: u16,
    needs_abi_minor: u16,
    kind: u32,
    option_size: u32,
    name: Text,
    version: Text,
    description: Text,
    options: *const PluginOption,
    open: unsafe extern "C" fn(*const Host, *mut *const Host) -> Error,
    close: Unused,
    pmu: Unused,
    sink: *const Sink,
}

macro_rules! text {
    ($words:literal) => {
        concat!($words, "\0").as_ptr().cast()
    };
}

/// This sink has no state, so its instance is just the host.
unsafe extern "C" fn open(host: *const Host, instance: *mut *const Host) -> Error {
    *instance = host;
    null_mut()
}

unsafe fn line(run: &Run, count: Option<&Count>) -> String {
    let status = |count: &Count| *STATUS_NAMES.get(count.status as usize).unwrap_or(&"unknown");
    let (value, status) = match count {
        _ if run.flags & RUN_FAILED != 0 => (String::new(), "failed"),
        None => (String::new(), "absent"),
        Some(count) if !count.reason.is_null() => (String::new(), status(count)),
        Some(count) if count.flags & COUNT_INTEGER != 0 => (count.integer.to_string(), status(count)),
        Some(count) => (count.value.to_string(), status(count)),
    };
    let workload = CStr::from_ptr(run.workload).to_string_lossy();
    format!("{}\t{}\t{value}\t{status}\n", workload.escape_debug(), run.repeat)
}

unsafe extern "C" fn end_run(host: *const Host, run: *const Run) -> Error {
    // The option is required, so the host has made sure that it is there.
    let event = CStr::from_ptr(((*host).option)(host, text!("event")));
    let count = (0..(*run).count_count).map(|i| &**(*run).counts.add(i)).find(|count| {
        CStr::from_ptr(count.name) == event && CStr::from_ptr(count.scope).to_bytes() == b"total"
    });
    let line = line(&*run, count);
    ((*(*host).output).write)(host, line.as_ptr(), line.len());
    null_mut()
}

const OPTIONS: &[PluginOption] = &[
    PluginOption {
        name: text!("event"),
        help: text!("the event to show, by its name in the job"),
        fallback: null(),
        choices: null(),
        kind: OPTION_TEXT | OPTION_REQUIRED,
        reserved: 0,
    },
    PluginOption { name: null(), help: null(), fallback: null(), choices: null(), kind: 0, reserved: 0 },
];

const SINK: &Sink = &Sink {
    size: size_of::<Sink>() as u32,
    flags: 0,
    default_path: null(),
    needs_to_records: [null(); 7],
    end_run,
};

// Nothing writes to it, or to what it points to.
unsafe impl Sync for Plugin {}

static PLUGIN: Plugin = Plugin {
    size: size_of::<Plugin>() as u32,
    abi_major: 1,
    needs_abi_minor: 1,
    kind: PLUGIN_SINK,
    option_size: size_of::<PluginOption>() as u32,
    name: text!("series"),
    version: text!("1.0.0"),
    description: text!("one event's total in each run"),
    options: OPTIONS.as_ptr(),
    open,
    close: null(),
    pmu: null(),
    sink: SINK,
};

#[no_mangle]
pub extern "C" fn perfrig_plugin_entry() -> *const Plugin {
    &PLUGIN
}
