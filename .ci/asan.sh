# The tests under AddressSanitizer and LeakSanitizer.
source .ci/sanitized.sh

leaks_on_purpose=forgetting_it_leaves_nothing_running
ASAN_OPTIONS=detect_leaks=1 sanitized address -- --skip $leaks_on_purpose
ASAN_OPTIONS=detect_leaks=0 sanitized address -- $leaks_on_purpose
