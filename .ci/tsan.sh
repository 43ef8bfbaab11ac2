# The tests under ThreadSanitizer. It must see std's own synchronisation, so std is rebuilt from source.
source .ci/sanitized.sh

rustup component add rust-src
# tokio passes pointers between threads through epoll, where the sanitizer sees no order.
sanitized thread -Zbuild-std -- --skip tokio_sockets_work
