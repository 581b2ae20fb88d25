//! Ctrl-C and other signals as a cancellation, so that a command removes its unfinished files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{process, thread};

use anyhow::Result;
use shadelane::{Error, media};
use signal_hook::consts::*;

/// The status of a process that a shell saw interrupted.
pub const STATUS: u8 = 130;
/// How long a command has to stop by itself.
const GRACE: Duration = Duration::from_millis(400);

static IS_SET: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// A flag that any signal from now on sets. A second is no more than the first, since `timeout`
/// sends each twice.
pub fn flag() -> Result<&'static AtomicBool> {
    let mut is_new = false;
    let is_set = IS_SET.get_or_init(|| {
        is_new = true;
        Arc::default()
    });
    if is_new {
        for signal in ending_signals() {
            signal_hook::flag::register(signal, Arc::clone(is_set))?;
        }
        // With a handler, a write past the cap on a file's size fails as any other does.
        #[cfg(unix)]
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        thread::Builder::new().spawn(end_if_stuck)?;
    }
    Ok(is_set)
}

/// The signals that would end the process. `nohup` has it ignore one, and that stays so.
#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe function reads a signal's disposition")]
fn ending_signals() -> impl Iterator<Item = i32> {
    let is_ignored = |signal| {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    };
    let others = [SIGHUP, SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU].into_iter();
    let others = others.filter(move |&signal| !is_ignored(signal));
    others.chain([SIGINT, SIGTERM])
}

#[cfg(not(unix))]
fn ending_signals() -> impl Iterator<Item = i32> {
    [SIGINT, SIGTERM].into_iter()
}

/// A compile, an encoder or a full pipe does not look at the flag.
fn end_if_stuck() {
    while check().is_ok() {
        thread::sleep(GRACE);
    }
    thread::sleep(GRACE);
    media::abandon_unfinished(|| process::exit(STATUS.into()));
}

/// Fails if a signal has set the flag.
pub fn check() -> Result<(), Error> {
    match IS_SET
        .get()
        .is_some_and(|flag| flag.load(Ordering::Relaxed))
    {
        true => Err(Error::Cancelled),
        false => Ok(()),
    }
}
