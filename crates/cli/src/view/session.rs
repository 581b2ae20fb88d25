//! The state of the files, which all pages share, and the way to each page's own.
//!
//! Asking for the state never waits for a frame, so a page can always be loaded and a save always seen.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde_json::{Value, json};
use shadelane::files::read_binary;
use shadelane::{Error, RunOptions};

use super::frame::Frame;
use super::scene::{Scene, Subject};
use super::tab::Tab;
use super::watcher::Watcher;
use crate::{console, diagnostics};

const MOST_TABS: usize = 8;

/// A page asks for the state many times a second, so after this it has gone or is hidden.
const SILENCE: Duration = Duration::from_secs(5);

/// A fault with no place may be a missing file that nothing has named, so it is tried again this often.
const RETRY: Duration = Duration::from_secs(1);

pub enum Answer {
    Json(Value),
    /// With the time that it is of.
    Frame(Frame, f64),
    Unknown,
}

pub struct Session<'a> {
    subject: Subject<'a>,
    options: RunOptions<'static>,
    files: Mutex<Files<'a>>,
    pages: Mutex<BTreeMap<String, Arc<Page<'a>>>>,
}

#[derive(Default)]
struct Files<'a> {
    watcher: Watcher,
    /// How often they have changed.
    version: u64,
    /// Their texts and their problems.
    state: Value,
    retry: Option<Instant>,
    /// For the first page that wants it. The others load their own.
    scene: Option<Scene<'a>>,
}

struct Page<'a> {
    tab: Mutex<Tab<'a>>,
    /// An endless frame holds every thread of its pool.
    pool: ThreadPool,
    cancelled: AtomicBool,
    last_heard: Mutex<Instant>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Page<'_> {
    fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

impl<'a> Session<'a> {
    /// Fails only if the file cannot be read. Faults within it are for the page to show.
    pub fn new(subject: Subject<'a>, options: RunOptions<'static>) -> Result<Self> {
        read_binary(subject.path)?;
        if let Err(error) = subject.source.read(subject.path)
            && error.is::<console::Usage>()
        {
            return Err(error);
        }
        let session = Self {
            subject,
            options,
            files: Mutex::default(),
            pages: Mutex::default(),
        };
        lock(&session.files).load(subject);
        Ok(session)
    }

    pub fn answer(&self, path: &str, request: &Value) -> Result<Answer> {
        let name = request["tab"].as_str().unwrap_or_default();
        match path {
            "/state" => return Ok(Answer::Json(self.state(name, request))),
            "/cancel" => lock(&self.pages)
                .get(name)
                .into_iter()
                .for_each(|page| page.cancel()),
            "/close" => lock(&self.pages)
                .remove(name)
                .into_iter()
                .for_each(|page| page.cancel()),
            "/frame" | "/faults" | "/trace" | "/step" => {
                return self.work(&*self.page(name)?, path, request);
            }
            _ => return Ok(Answer::Unknown),
        }
        Ok(Answer::Json(Value::Null))
    }

    fn page(&self, name: &str) -> Result<Arc<Page<'a>>> {
        let mut pages = lock(&self.pages);
        if !pages.contains_key(name) {
            let oldest = pages
                .iter()
                .min_by_key(|own| *lock(&own.1.last_heard))
                .map(|own| own.0.clone());
            let oldest = oldest.filter(|_| pages.len() == MOST_TABS);
            oldest
                .and_then(|name| pages.remove(&name))
                .inspect(|page| page.cancel());
            let pool = ThreadPoolBuilder::new()
                .num_threads(self.options.threads)
                .stack_size(super::STACK_BYTES)
                .build()?;
            let page = Page {
                tab: Mutex::default(),
                pool,
                cancelled: false.into(),
                last_heard: Instant::now().into(),
            };
            pages.insert(name.to_owned(), Arc::new(page));
        }
        Ok(Arc::clone(&pages[name]))
    }

    fn work(&self, page: &Page<'a>, path: &str, request: &Value) -> Result<Answer> {
        let tab = &mut *lock(&page.tab);
        page.cancelled.store(false, Ordering::Relaxed);
        *lock(&page.last_heard) = Instant::now();
        let mut files = lock(&self.files);
        // The page will ask again once it has the new lines.
        if request["version"]
            .as_str()
            .is_some_and(|own| own != files.version_name())
        {
            return Err(Error::Cancelled.into());
        }
        if tab.scene.as_ref().is_none_or(|own| own.0 != files.version)
            && !files.state["scene"].is_null()
        {
            let scene = files
                .scene
                .take()
                .map_or_else(|| Scene::load(self.subject, &mut |_, _| {}), Ok)?;
            tab.scene = Some((files.version, scene));
        }
        drop(files);
        let options = RunOptions {
            cancelled: Some(&page.cancelled),
            ..self.options
        };
        page.pool.install(|| tab.answer(path, request, &options))
    }

    /// Null if the page has the latest version.
    fn state(&self, name: &str, request: &Value) -> Value {
        let mut files = lock(&self.files);
        let is_due =
            files.watcher.has_changed() || files.retry.is_some_and(|since| since.elapsed() > RETRY);
        let is_new = is_due && files.load(self.subject);
        for (own, page) in lock(&self.pages).iter() {
            let mut last_heard = lock(&page.last_heard);
            *last_heard = if own == name {
                Instant::now()
            } else {
                *last_heard
            };
            if is_new || last_heard.elapsed() > SILENCE {
                page.cancel();
            }
        }
        let version = files.version_name();
        match request["version"] == version {
            true => Value::Null,
            false => json!({"version": version, "files": files.state}),
        }
    }
}

impl<'a> Files<'a> {
    /// It also differs from that of an earlier server.
    fn version_name(&self) -> String {
        format!("{}-{}", std::process::id(), self.version)
    }

    /// Says whether anything is new.
    fn load(&mut self, subject: Subject<'a>) -> bool {
        let was_saved = self.watcher.has_changed();
        let before = std::mem::take(&mut self.watcher).renewed();
        let mut sources = Vec::new();
        let loaded = Scene::load(subject, &mut |name, text| {
            self.watcher.watch(name.as_ref(), &before);
            let source =
                text.map(|text| json!({"name": name, "text": text.trim_start_matches('\u{feff}')}));
            sources.extend(source.filter(|own| !sources.contains(own)));
        });
        let compile_errors = loaded.as_ref().err().map(|error| error.downcast_ref());
        let mut problems = match (&loaded, compile_errors.flatten()) {
            (Ok(scene), _) => scene
                .warnings
                .iter()
                .flat_map(diagnostics::to_json)
                .collect(),
            (_, Some(errors)) => diagnostics::to_json(errors),
            (Err(error), None) => diagnostics::placeless(error),
        };
        problems.dedup();
        self.retry = matches!(compile_errors, Some(None)).then(Instant::now);
        let state = json!({
            "file": subject.path.to_string_lossy(),
            "sources": sources,
            "startTime": subject.inputs.time,
            "problems": problems,
            "scene": loaded.as_ref().ok().map(|scene| &scene.facts),
        });
        if !was_saved && state == self.state {
            return false;
        }
        (self.state, self.version) = (state, self.version + 1);
        self.scene = loaded.map_err(console::report).ok();
        true
    }
}
