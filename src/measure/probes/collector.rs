//! Follows the samples of every node while a run goes on: for waits, for the progress, and to keep a copy.

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio_util::task::AbortOnDropHandle;

use super::health::Health;
use crate::agent::ship::{Frame, Order, read_frame};
use crate::analysis::verdict::{Unit, classify};
use crate::history::{Clock, Samples, SegmentReader, Stream, replicas, segment_key};
use crate::host::{Input, Pipes, Poll, poll_until};
use crate::measure::recorder::Recorder;
use crate::model::{Micros, Outcome, millis, now};

/// For this long before the first step, answers must have been right.
const BASELINE: Micros = 2_000_000;
const BASELINE_DEADLINE: Duration = Duration::from_secs(120);

#[derive(Default)]
struct Segment {
    length: u64,
    reader: SegmentReader,
    samples: Samples,
}

struct State {
    recorder: Recorder,
    /// Before the first step, failures are the cluster warming up, and no news.
    tells: bool,
    /// Some may be patterns.
    streams: Vec<Stream>,
    /// They only show when a drill must stop.
    sentinels: Vec<Stream>,
    /// The streams that are judged now, and the length of the journal when they were worked out.
    current: Option<(usize, Rc<[Stream]>)>,
    /// By node and file.
    segments: HashMap<(String, String), Segment>,
    /// By node and key.
    health: HashMap<(String, String), Health>,
    /// The last reason why a node's samples could not be followed.
    errors: HashMap<String, String>,
}

#[derive(Clone)]
pub struct SampleCollector(Rc<RefCell<State>>);

/// Follows one shipper for as long as it is kept.
pub type Follower = AbortOnDropHandle<()>;

impl SampleCollector {
    pub fn new(recorder: &Recorder) -> Self {
        Self(Rc::new(RefCell::new(State {
            recorder: recorder.clone(),
            tells: false,
            streams: Vec::new(),
            sentinels: Vec::new(),
            current: None,
            segments: HashMap::new(),
            health: HashMap::new(),
            errors: HashMap::new(),
        })))
    }

    /// `connect` starts a shipper on the node. It is called again whenever one ends.
    pub fn follow(&self, node: String, connect: impl AsyncFn() -> Result<Pipes> + 'static) -> Follower {
        let collector = self.clone();
        AbortOnDropHandle::new(tokio::task::spawn_local(async move {
            loop {
                let Err(error) = async { collector.receive(&node, connect().await?).await }.await;
                collector.0.borrow_mut().errors.insert(node.clone(), format!("{error:#}"));
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }))
    }

    /// The first reading of a node's clock stands. A later one that contradicts it widens its error.
    pub fn set_clock(&self, node: &str, clock: Clock) {
        self.recorder().amend(|history| {
            let known = history.clocks.entry(node.to_owned()).or_insert(clock);
            known.error = known.error.max((clock.offset - known.offset).abs() - clock.error);
        });
    }

    pub fn recorder(&self) -> Recorder {
        self.0.borrow().recorder.clone()
    }

    /// Judges by these streams' truths from now on.
    pub fn track(&self, streams: &[Stream]) {
        let mut state = self.0.borrow_mut();
        (state.streams, state.current) = (streams.to_vec(), None);
    }

    /// The streams that should be running and are judged now.
    pub fn running(&self) -> Vec<Stream> {
        let recorder = self.recorder();
        let history = recorder.history();
        self.0.borrow_mut().current().iter().filter(|stream| history.is_on(&stream.node)).cloned().collect()
    }

    pub fn track_sentinels(&self, streams: Vec<Stream>) {
        self.0.borrow_mut().sentinels = streams;
    }

    /// The sentinels on the nodes that are on, and the running streams once the measurement has begun.
    pub fn guarding(&self) -> Vec<Stream> {
        let (recorder, running) = (self.recorder(), self.running());
        let (state, history) = (self.0.borrow(), recorder.history());
        let sentinels = state.sentinels.iter().filter(|stream| history.is_on(&stream.node)).cloned();
        running.into_iter().filter(|_| state.tells).chain(sentinels).collect()
    }

    pub fn health(&self, node: &str, key: &str) -> Health {
        self.0.borrow().health.get(&(node.to_owned(), key.to_owned())).cloned().unwrap_or_default()
    }

    /// Why a node's samples cannot be followed now.
    pub fn trouble(&self, node: &str) -> Option<String> {
        self.0.borrow().errors.get(node).cloned()
    }

    pub fn describe(&self, stream: &Stream) -> String {
        let health = self.health(&stream.node, &stream.spec.key).describe();
        let error = self.trouble(&stream.node).map(|error| format!(" ({error})")).unwrap_or_default();
        format!("{} {health}{error}", stream.label())
    }

    /// Returns the start of the measurement, and tells of failures from then on.
    pub async fn await_baseline(&self) -> Result<Micros> {
        let start = poll_until("every probe has its baseline", BASELINE_DEADLINE, async || {
            let start = now() - BASELINE;
            let is_ready = |stream: &Stream| {
                let health = self.health(&stream.node, &stream.spec.key);
                // Queries that are still in flight may yet fail. The verdict looks at those.
                let is_current = health.latest.is_some_and(|latest| latest >= start - stream.spec.interval.micros());
                let is_good = is_current && health.good_for(0) >= BASELINE && health.good_since <= Some(start);
                if stream.baseline { is_good } else { health.first.is_some_and(|first| first <= start) }
            };
            let waiting = self.running().into_iter().find(|stream| !is_ready(stream));
            Ok(waiting.map_or(Poll::Ready(start), |stream| Poll::Pending(self.describe(&stream))))
        })
        .await?;
        let mut state = self.0.borrow_mut();
        state.tells = true;
        state.health.values_mut().for_each(|health| health.told = None);
        Ok(start)
    }

    pub async fn await_last_samples(&self, grace: Duration) {
        let end = self.recorder().history().end;
        let deadline = self.running().iter().map(|stream| stream.spec.longest_wait()).max().unwrap_or_default() + grace;
        let is_past_end = |stream: &Stream| self.health(&stream.node, &stream.spec.key).latest >= Some(end);
        let all_in = async || Ok(Poll::when(self.running().iter().all(is_past_end), ""));
        poll_until("the last samples are in", deadline, all_in).await.ok();
    }

    /// Waits briefly for all that a node's probes have sent until now.
    pub async fn await_samples_of(&self, node: &str) {
        let (until, streams) = (now(), self.0.borrow_mut().current());
        let is_in = |stream: &Stream| stream.node != node || self.health(node, &stream.spec.key).latest >= Some(until);
        let all_in = async || Ok(Poll::when(streams.iter().all(is_in), ""));
        poll_until("its samples are in", Duration::from_secs(3), all_in).await.ok();
    }

    async fn receive(&self, node: &str, mut pipes: Pipes) -> Result<Infallible> {
        pipes.input.send(&Order::Ship).await?;
        let frames = async {
            loop {
                let frame = read_frame(&mut pipes.output).await.context("the node stopped sending samples")?;
                frame.map_or(Ok(()), |frame| self.0.borrow_mut().accept(node, &frame))?;
            }
        };
        tokio::select! {
            ended = frames => ended,
            ended = self.announce_replicas(&mut pipes.input) => ended,
        }
    }

    async fn announce_replicas(&self, shipper: &mut Input) -> Result<Infallible> {
        let (mut announced, mut looked_at) = (None, None);
        loop {
            let replicas = {
                let state = self.0.borrow();
                let (history, journal) = (state.recorder.history(), state.recorder.observer.journal());
                let specs = state.streams.iter().map(|it| &it.spec).chain(history.witnesses.iter().map(|it| &it.spec));
                let wanted = specs.into_iter().any(|spec| spec.each_replica);
                let is_news = wanted && looked_at.replace(journal.changes.len()) != Some(journal.changes.len());
                is_news.then(|| replicas::to_ask(&journal))
            };
            if let Some(replicas) = replicas.filter(|replicas| announced.as_ref() != Some(replicas)) {
                shipper.send(&Order::Replicas(replicas.clone())).await?;
                announced = Some(replicas);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

impl State {
    fn current(&mut self) -> Rc<[Stream]> {
        let journal = self.recorder.observer.journal();
        self.current.take_if(|(length, _)| *length != journal.changes.len());
        let expand = || (journal.changes.len(), replicas::expand(&self.streams, &journal, now()).into());
        self.current.get_or_insert_with(expand).1.clone()
    }

    fn accept(&mut self, node: &str, frame: &Frame) -> Result<()> {
        let streams = self.current();
        let segment = self.segments.entry((node.to_owned(), frame.file.clone())).or_default();
        // After a new connection, files are sent again from their start.
        let seen = segment.length.checked_sub(frame.offset).context("some samples were skipped")?;
        let bytes = frame.bytes.get(seen as usize..).unwrap_or_default();
        let dir = self.recorder.store()?.samples_dir(node);
        // Not appended: after a write that a full disk cut short, the same bytes come again.
        fs::create_dir_all(&dir)
            .and_then(|()| File::options().create(true).truncate(false).write(true).open(dir.join(&frame.file)))
            .and_then(|file| file.write_all_at(bytes, segment.length))
            .with_context(|| format!("cannot write in {}", dir.display()))?;
        segment.length += bytes.len() as u64;
        segment.reader.feed(bytes, &mut segment.samples)?;
        self.errors.remove(node);

        let key = segment_key(&frame.file).unwrap_or_default();
        let health = self.health.entry((node.to_owned(), key.to_owned())).or_default();
        let fresh = std::mem::take(&mut segment.samples.list);
        health.samples += fresh.len() as u64;
        let is_its = |stream: &&Stream| stream.node == node && stream.spec.key == key;
        let sentinel = self.sentinels.iter().find(is_its);
        let Some(stream) = sentinel.or(streams.iter().find(is_its)) else { return Ok(()) };
        let clock = self.recorder.history().clock(node);
        for point in fresh.iter().map(|sample| classify(stream, clock, &segment.samples, sample)) {
            let is_new = health.latest.is_none_or(|latest| point.at >= latest);
            let is_judged = stream.replica.as_ref().is_none_or(|replica| point.at >= replica.ready.start);
            if is_judged && (self.tells || sentinel.is_some()) && point.outcome.is_some_and(Outcome::is_failure) {
                health.lost += stream.spec.interval.micros();
            }
            let news = (is_new && is_judged).then(|| health.observe(point, stream.spec.interval.micros())).flatten();
            if let Some(news) = news.filter(|_| self.tells && sentinel.is_none()) {
                let since = if point.outcome.is_some_and(Outcome::is_failure) { None } else { health.good_since };
                let at = Unit::Ms.show(millis(since.unwrap_or(point.at) - self.recorder.history().start));
                self.recorder.progress.note(format!("  {} {news} (at {at})", stream.label()));
            }
        }
        Ok(())
    }
}
