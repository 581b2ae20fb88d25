//! What the driver needs of the C library and of X11.

use std::ffi::c_void;
use std::sync::LazyLock;

use libloading::Library;
use x11rb::xcb_ffi::XCBConnection;

pub fn total_memory() -> u64 {
    // SAFETY: `sysconf` takes any name.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    (pages * size).max(1 << 30) as u64
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the driver is never unmapped, so the handler is there at the end.
    unsafe { libc::atexit(handler) };
}

/// The application's own connection. It stays open for as long as its surfaces do.
pub fn xcb_connection(raw: *mut c_void) -> Option<XCBConnection> {
    // SAFETY: valid usage makes it an `xcb_connection_t`, which is not closed when this is dropped.
    (!raw.is_null()).then(|| unsafe { XCBConnection::from_raw_xcb_connection(raw, false) }.ok())?
}

/// Null, if Xlib's bridge to XCB is not installed.
pub fn xcb_of_display(display: *mut c_void) -> *mut c_void {
    type Bridge = unsafe extern "C" fn(*mut c_void) -> *mut c_void;
    // SAFETY: the library runs nothing as it loads.
    static LIBRARY: LazyLock<Option<Library>> =
        LazyLock::new(|| unsafe { Library::new("libX11-xcb.so.1") }.ok());
    // SAFETY: that is the function's signature, and valid usage makes `display` a `Display`.
    let call = |library: &Library| unsafe {
        Some(library.get::<Bridge>(b"XGetXCBConnection").ok()?(display))
    };
    LIBRARY
        .as_ref()
        .and_then(call)
        .unwrap_or(std::ptr::null_mut())
}
