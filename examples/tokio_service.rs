//! A tokio service that offloads CPU work, with load shedding, deadlines and a
//! graceful shutdown. It listens on loopback and is driven by its own client.
//!
//! A request is one line, `ROUNDS DEADLINE_MS`. The reply is `ok DIGEST`,
//! `busy`, `late`, or `error ...`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use handoff_pool::{Pool, RejectReason, Submitter};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

const WORKERS: usize = 2;
/// Short, because a request that waits long in a queue is late anyway.
const QUEUE: usize = 4;
const LONGEST_REQUEST: u64 = 64;
const LONGEST_DEADLINE: Duration = Duration::from_secs(10);

/// The CPU work. A running task is never interrupted, so it watches its own deadline.
fn digest(rounds: u64, deadline: Instant) -> Option<u32> {
    (0..rounds).try_fold(0, |digest: u32, round| {
        let in_time = round % 1024 != 0 || Instant::now() < deadline;
        in_time.then(|| crc32fast::hash(&(u64::from(digest) ^ round).to_le_bytes()))
    })
}

async fn answer(pool: &Submitter, request: &str) -> Result<String> {
    let (rounds, millis) = request
        .trim()
        .split_once(' ')
        .context("expected two numbers")?;
    let rounds = rounds.parse()?;
    let allowed = Duration::from_millis(millis.parse()?).min(LONGEST_DEADLINE);
    let deadline = Instant::now() + allowed;

    // Shed load. To make the client wait instead, use `submit_async`.
    let handle = match pool.try_submit(move || digest(rounds, deadline)) {
        Ok(handle) => handle,
        Err(rejected) if rejected.reason() == RejectReason::Full => return Ok("busy".into()),
        Err(rejected) => return Err(rejected.into()),
    };
    // A time-out drops the handle, which withdraws the task if it is still queued.
    Ok(match timeout(allowed, handle.cancel_on_drop()).await {
        Ok(outcome) => outcome?.map_or("late".into(), |digest| format!("ok {digest}")),
        Err(_elapsed) => "late".into(),
    })
}

async fn serve_connection(pool: Submitter, mut stream: TcpStream) -> Result<()> {
    let mut request = String::new();
    let mut reader = BufReader::new((&mut stream).take(LONGEST_REQUEST));
    timeout(LONGEST_DEADLINE, reader.read_line(&mut request)).await??;
    let reply = answer(&pool, &request)
        .await
        .unwrap_or_else(|error| format!("error {error}"));
    Ok(stream.write_all(reply.as_bytes()).await?)
}

async fn serve(pool: Pool, listener: TcpListener, mut stop: oneshot::Receiver<()>) -> Result<()> {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                connections.spawn(serve_connection(pool.submitter(), accepted?.0));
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

async fn request(server: SocketAddr, rounds: u64, deadline_ms: u64) -> Result<String> {
    let mut stream = TcpStream::connect(server).await?;
    stream
        .write_all(format!("{rounds} {deadline_ms}\n").as_bytes())
        .await?;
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

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let pool = Pool::builder()
        .threads(WORKERS)
        .queue_capacity(QUEUE)
        .build()?;
    let observer = pool.submitter();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let (stop, stopped) = oneshot::channel();
    let server = tokio::spawn(serve(pool, listener, stopped));

    for rounds in [1, 100, 10_000] {
        let expected = digest(rounds, Instant::now() + LONGEST_DEADLINE).context("too slow")?;
        let reply = request(address, rounds, 10_000).await?;
        println!("Light load: {reply}");
        ensure!(reply == format!("ok {expected}"));
    }

    // Endless work: what the pool admits runs into its deadline, and the rest is shed.
    let replies = try_join_all((0..20).map(|_| request(address, u64::MAX, 1000))).await?;
    let count = |kind| replies.iter().filter(|reply| *reply == kind).count();
    let (busy, late) = (count("busy"), count("late"));
    println!("Overload: {busy} shed at once, {late} stopped at their deadline");
    ensure!(busy > 0 && late >= WORKERS + QUEUE && busy + late == replies.len());
    until(|| observer.stats().idle_threads == WORKERS).await?;

    let in_flight = tokio::spawn(request(address, u64::MAX, 500));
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
