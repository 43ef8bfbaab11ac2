//! Other crates' futures, running here.

use std::sync::Arc;

use futures::{SinkExt, StreamExt};
use handoff_pool::Pool;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::parts::*;
use crate::support::*;

#[test]
fn channels_of_both_families_carry_every_item_in_order() {
    watched(|| {
        let (pool, count) = (Pool::new(2).unwrap(), scaled(5000));
        let (mut source, mut middle) = futures::channel::mpsc::channel(1);
        let (relay, mut sink) = tokio::sync::mpsc::channel(1);
        let produce = async move {
            for item in 0..count {
                source.send(item).await.unwrap();
            }
        };
        let forward = async move {
            while let Some(item) = middle.next().await {
                relay.send(item).await.unwrap();
            }
        };
        let collect = futures::stream::poll_fn(move |cx| sink.poll_recv(cx)).collect::<Vec<_>>();
        drop((pool.spawn(produce).unwrap(), pool.spawn(forward).unwrap()));
        let items = pool.spawn(collect).unwrap().join().unwrap();
        assert_eq!(items, Vec::from_iter(0..count));
    });
}

#[test]
fn mutexes_of_both_families_can_be_held_across_a_yield() {
    watched(|| {
        let (pool, rounds) = (Pool::new(3).unwrap(), scaled(100));
        let counts = Arc::new((futures::lock::Mutex::new(0), tokio::sync::Mutex::new(0)));
        let spawn = |_| {
            let counts = counts.clone();
            let add = async move {
                for _ in 0..rounds {
                    let mut count = counts.0.lock().await;
                    yield_now().await;
                    *count += 1;
                    drop(count);
                    let mut count = counts.1.lock().await;
                    yield_now().await;
                    *count += 1;
                }
            };
            pool.spawn(add).unwrap()
        };
        for handle in Vec::from_iter((0..20).map(spawn)) {
            handle.join().unwrap();
        }
        assert_eq!(*counts.0.try_lock().unwrap(), 20 * rounds);
        assert_eq!(*counts.1.try_lock().unwrap(), 20 * rounds);
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs sockets")]
fn tokio_sockets_work_with_the_runtime_entered_on_each_worker() {
    watched(|| {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let tokio = runtime.handle().clone();
        let builder = fixed(2, 4).on_thread_start(move |_| std::mem::forget(tokio.enter()));
        let pool = builder.build().unwrap();
        let inside = pool.submitter();
        let client = pool.spawn(async move {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            let mut stream = TcpStream::connect(listener.local_addr()?).await?;
            let echo = inside.spawn(async move {
                let (mut from, mut to) = listener.accept().await?.0.into_split();
                tokio::io::copy(&mut from, &mut to).await
            })?;
            for number in 0..100 {
                stream.write_all(&u32::to_be_bytes(number)).await?;
                assert_eq!(stream.read_u32().await?, number);
            }
            tokio::time::sleep(BRIEF).await;
            stream.shutdown().await?;
            echo.await.unwrap()
        });
        assert_eq!(client.unwrap().join().unwrap().unwrap(), 400);
    });
}

#[test]
#[cfg(feature = "futures")]
fn a_submitter_is_a_spawner() {
    use futures::task::{Spawn, SpawnExt};

    watched(|| {
        let pool = Pool::new(1).unwrap();
        let spawner = pool.submitter();
        let answer = spawner.spawn_with_handle(async { 42 }).unwrap();
        assert_eq!(futures::executor::block_on(answer), 42);
        assert!(spawner.status().is_ok());
        pool.shutdown();
        assert!(spawner.status().unwrap_err().is_shutdown());
        assert!(SpawnExt::spawn(&spawner, async {}).is_err());
    });
}
