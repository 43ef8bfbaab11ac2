//! A tokio service on loopback that offloads each request, under an open-loop client.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;

use crate::contestants::{Contestant, Offload};
use crate::harness::block::{Block, Sample};
use crate::harness::clock::{GIVE_UP_AFTER, SECOND, now};
use crate::harness::floor::Floor;
use crate::harness::host;
use crate::harness::schedule::Schedule;
use crate::harness::threads::CpuMeter;
use crate::harness::work::churn;

const CONNECTIONS: usize = 16;

/// A request is its number; the reply is that number plus the result of the work.
pub struct Service {
    pub schedule: Schedule,
    pub rounds: u64,
}

impl Service {
    pub fn block(&self, pool: impl Contestant + Offload) -> Block {
        Block::measure(pool, Some(Floor::BRIEF), |pool| self.sample(pool))
    }

    pub fn sample(&self, pool: &impl Offload) -> Sample {
        self.serve(pool).expect("loopback works")
    }

    fn serve(&self, pool: &impl Offload) -> io::Result<Sample> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_io()
            .build()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let connect = |_| self.connect(&listener, &runtime, pool.clone());
        let connections = (0..CONNECTIONS)
            .map(connect)
            .collect::<io::Result<Vec<_>>>()?;
        // On a thread of its own, because later pools would inherit its timer slack.
        thread::scope(|scope| scope.spawn(|| self.drive(&connections)).join())
            .expect("the client ends")
    }

    /// Starts a task that serves a new connection, and returns the client's end.
    fn connect(
        &self,
        listener: &TcpListener,
        runtime: &Runtime,
        pool: impl Offload,
    ) -> io::Result<TcpStream> {
        let client = TcpStream::connect(listener.local_addr()?)?;
        let (server, _) = listener.accept()?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        server.set_nonblocking(true)?;
        runtime.spawn(answer(server, pool, self.rounds));
        Ok(client)
    }

    /// Sends on schedule whatever the replies do. It sleeps between events, to leave the CPUs to
    /// the service, so every latency includes the client's own wake-ups.
    fn drive(&self, connections: &[TcpStream]) -> io::Result<Sample> {
        host::set_timer_slack(1);
        let Schedule { due, lead_in, .. } = &self.schedule;
        let work = churn(self.rounds);
        let mut sockets: Vec<_> = connections
            .iter()
            .map(|stream| PollFd::new(stream, PollFlags::IN))
            .collect();
        let mut latencies = vec![0; due.len()];
        let (mut sent, mut answered) = (0, 0);
        let meter = CpuMeter::start();
        let origin = now();

        while answered < due.len() {
            // Bounded, so that replies are still read when the client is behind.
            for _ in 0..CONNECTIONS {
                if due.get(sent).is_some_and(|due| origin + due <= now()) {
                    (&connections[sent % CONNECTIONS]).write_all(&(sent as u64).to_be_bytes())?;
                    sent += 1;
                }
            }
            let wait = due
                .get(sent)
                .map_or(GIVE_UP_AFTER, |due| (origin + due).saturating_sub(now()));
            let timeout = Timespec {
                tv_sec: (wait / SECOND) as _,
                tv_nsec: (wait % SECOND) as _,
            };
            let ready = poll(&mut sockets, Some(&timeout))?;
            assert!(
                ready > 0 || sent < due.len(),
                "a request was never answered"
            );

            for (mut stream, socket) in connections.iter().zip(&sockets) {
                if !socket.revents().is_empty() {
                    let mut reply = [0; 8];
                    stream.read_exact(&mut reply)?;
                    let request = u64::from_be_bytes(reply).wrapping_sub(work) as usize;
                    assert_eq!(latencies.get(request), Some(&0), "a reply was wrong");
                    latencies[request] = now() - origin - due[request];
                    answered += 1;
                }
            }
        }
        let cpu = meter.stop();
        let cost = cpu.elapsed as f64 / due.len() as f64;
        Ok(Sample {
            latencies: latencies.into_iter().skip(*lead_in).collect(),
            cost,
            cpu,
        })
    }
}

/// Ends with an error when the client hangs up.
async fn answer(stream: TcpStream, pool: impl Offload, rounds: u64) -> io::Result<()> {
    let mut stream = tokio::net::TcpStream::from_std(stream)?;
    loop {
        let request = stream.read_u64().await?;
        let reply = pool
            .offload(move || churn(rounds).wrapping_add(request))
            .await;
        stream.write_u64(reply).await?;
    }
}
