# The tests under ThreadSanitizer. It must see std's own synchronisation, so std is rebuilt from source.
source .ci/sanitized.sh

rustup component add rust-src
sanitized thread -Zbuild-std --
