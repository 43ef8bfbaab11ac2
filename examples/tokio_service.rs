//! A tokio service that offloads CPU work of two classes, with load shedding, deadlines, exported
//! wait times and a graceful shutdown. It listens on loopback and is driven by its own client.
//!
//! A request is one line: `urgent ROUNDS DEADLINE_MS`, `bulk ROUNDS DEADLINE_MS` or `metrics`. Work
//! is answered with `ok DIGEST`, `busy`, `stale`, `late`, or `error ...`.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures::future::try_join_all;
use handoff_pool::{LaneBuilder, Pool, Priority, RejectReason, Submitter};
use hdrhistogram::Histogram;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

const WORKERS: usize = 2;
const QUEUE: usize = 4;
/// An urgent request that has been queued for this long is no longer worth answering.
const URGENT_WAIT: Duration = Duration::from_millis(100);
const LONGEST_REQUEST: u64 = 64;
const LONGEST_DEADLINE: Duration = Duration::from_secs(10);

/// A class of work: its lane, and how many microseconds its tasks have waited there.
struct Class {
    lane: Submitter,
    waits: Arc<Mutex<Histogram<u64>>>,
}

impl Class {
    fn new(lane: LaneBuilder) -> Result<Self> {
        let waits = Arc::new(Mutex::new(Histogram::new(2)?));
        let recorded = Arc::clone(&waits);
        let lane = lane.queue_capacity(QUEUE).time_tasks(move |times| {
            *recorded.lock().unwrap() += times.waited.as_micros() as u64;
        });
        Ok(Self {
            lane: lane.build()?,
            waits,
        })
    }

    fn metrics(&self, name: &str) -> String {
        let (stats, waits) = (self.lane.stats(), self.waits.lock().unwrap());
        let [p50, p99] = [0.5, 0.99].map(|quantile| waits.value_at_quantile(quantile));
        let (ran, busy, stale) = (waits.len(), stats.rejected, stats.expired);
        format!("{name} ran={ran} busy={busy} stale={stale} wait_p50_us={p50} wait_p99_us={p99}\n")
    }
}

struct Classes {
    urgent: Class,
    bulk: Class,
}

impl Classes {
    fn new(pool: &Pool) -> Result<Self> {
        Ok(Self {
            urgent: Class::new(pool.lane().priority(Priority::High).max_wait(URGENT_WAIT))?,
            // Bulk work never has the last worker.
            bulk: Class::new(pool.lane().priority(Priority::Low).max_running(WORKERS - 1))?,
        })
    }
}

/// The CPU work. A running task is never interrupted, so it watches its own deadline.
fn digest(rounds: u64, deadline: Instant) -> Option<u32> {
    (0..rounds).try_fold(0, |digest: u32, round| {
        let in_time = round % 1024 != 0 || Instant::now() < deadline;
        in_time.then(|| crc32fast::hash(&(u64::from(digest) ^ round).to_le_bytes()))
    })
}

async fn answer(classes: &Classes, request: &str) -> Result<String> {
    let Classes { urgent, bulk } = classes;
    match Vec::from_iter(request.split_whitespace())[..] {
        ["urgent", rounds, millis] => offload(&urgent.lane, rounds, millis).await,
        ["bulk", rounds, millis] => offload(&bulk.lane, rounds, millis).await,
        ["metrics"] => Ok(urgent.metrics("urgent") + &bulk.metrics("bulk")),
        _ => bail!("expected a class and two numbers, or `metrics`"),
    }
}

async fn offload(lane: &Submitter, rounds: &str, millis: &str) -> Result<String> {
    let rounds = rounds.parse()?;
    let allowed = Duration::from_millis(millis.parse()?).min(LONGEST_DEADLINE);
    let deadline = Instant::now() + allowed;

    // Shed load. To make the client wait instead, use `submit_async`.
    let handle = match lane.try_submit(move || digest(rounds, deadline)) {
        Ok(handle) => handle,
        Err(rejected) if rejected.reason() == RejectReason::Full => return Ok("busy".into()),
        Err(rejected) => return Err(rejected.into()),
    };
    // A time-out drops the handle, which withdraws the task if it is still queued.
    Ok(match timeout(allowed, handle.cancel_on_drop()).await {
        Ok(Err(error)) if error.is_expired() => "stale".into(),
        Ok(outcome) => outcome?.map_or("late".into(), |digest| format!("ok {digest}")),
        Err(_elapsed) => "late".into(),
    })
}

async fn serve_connection(classes: Arc<Classes>, mut stream: TcpStream) -> Result<()> {
    let mut request = String::new();
    let mut reader = BufReader::new((&mut stream).take(LONGEST_REQUEST));
    timeout(LONGEST_DEADLINE, reader.read_line(&mut request)).await??;
    let reply = answer(&classes, &request)
        .await
        .unwrap_or_else(|error| format!("error {error}"));
    Ok(stream.write_all(reply.as_bytes()).await?)
}

async fn serve(pool: Pool, listener: TcpListener, mut stop: oneshot::Receiver<()>) -> Result<()> {
    let classes = Arc::new(Classes::new(&pool)?);
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                connections.spawn(serve_connection(Arc::clone(&classes), accepted?.0));
            }
            Some(ended) = connections.join_next() => {
                if let Err(error) = ended? {
                    eprintln!("A connection failed: {error}");
                }
            }
            _ = &mut stop => break,
        }
    }

    // Take no more connections, answer the open ones, then let the workers go.
    drop(listener);
    connections.join_all().await;
    pool.shutdown();
    pool.terminated().await;
    Ok(())
}

async fn request(server: SocketAddr, line: String) -> Result<String> {
    let mut stream = TcpStream::connect(server).await?;
    stream.write_all((line + "\n").as_bytes()).await?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await?;
    Ok(reply)
}

async fn until(mut condition: impl FnMut() -> bool) -> Result<()> {
    let poll = async {
        while !condition() {
            sleep(Duration::from_millis(1)).await;
        }
    };
    Ok(timeout(LONGEST_DEADLINE, poll).await?)
}

/// A request that runs into its deadline.
fn endless(class: &str, deadline_ms: u64) -> String {
    format!("{class} {} {deadline_ms}", u64::MAX)
}

fn count(replies: &[String], kind: &str) -> usize {
    replies.iter().filter(|reply| *reply == kind).count()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let pool = Pool::new(WORKERS)?;
    let observer = pool.submitter();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let (stop, stopped) = oneshot::channel();
    let server = tokio::spawn(serve(pool, listener, stopped));

    // A flood of bulk work: what its lane admits runs into its deadline, and the rest is shed.
    let flood = try_join_all((0..20).map(|_| request(address, endless("bulk", 1000))));
    let flood = tokio::spawn(flood);
    until(|| observer.stats().rejected > 0).await?;
    for rounds in [1, 100, 10_000] {
        let expected = digest(rounds, Instant::now() + LONGEST_DEADLINE).context("too slow")?;
        let reply = request(address, format!("urgent {rounds} 10000")).await?;
        println!("Urgent, beside a flood of bulk work: {reply}");
        ensure!(reply == format!("ok {expected}"));
    }
    let replies = flood.await??;
    let (busy, late) = (count(&replies, "busy"), count(&replies, "late"));
    println!("Bulk: {busy} shed at once, {late} stopped at their deadline");
    ensure!(busy > 0 && late > QUEUE && busy + late == replies.len());
    until(|| observer.stats().idle_threads == WORKERS).await?;

    // With every worker taken for long, urgent requests go stale in the queue, and never run.
    let hogs = try_join_all((0..WORKERS).map(|_| request(address, endless("urgent", 1000))));
    let hogs = tokio::spawn(hogs);
    until(|| observer.stats().idle_threads == 0).await?;
    let queued = (0..QUEUE).map(|_| request(address, "urgent 1 10000".into()));
    let stale = count(&try_join_all(queued).await?, "stale");
    println!("Urgent overload: {stale} shed after waiting too long");
    ensure!(stale == QUEUE && count(&hogs.await??, "late") == WORKERS);
    until(|| observer.stats().idle_threads == WORKERS).await?;

    let metrics = request(address, "metrics".into()).await?;
    print!("{metrics}");
    ensure!(metrics.starts_with(&format!("urgent ran={} busy=0 stale={stale} ", 3 + WORKERS)));

    let in_flight = tokio::spawn(request(address, endless("bulk", 300)));
    until(|| observer.stats().idle_threads < WORKERS || in_flight.is_finished()).await?;
    stop.send(()).ok().context("the server ended early")?;
    server.await??;
    ensure!(in_flight.await?? == "late");
    println!(
        "Shutdown: the request in flight got its reply, and the pool is {:?}",
        observer.state()
    );
    Ok(())
}
