# A short trial whose every step depends on the one before, so that a wrong resume shows in its numbers.
# It notes in $BOARD when it starts, computes a step and ends. Some trials are hostile, as $BOARD/hostile-X says.
set -e
x=${1#--x=}
checkpoint=$SWEEP_CHECKPOINT_DIR/state
step=0 state=$((x * 7919 + SWEEP_SEED)) hostile=
echo "start $x $$" >> "$BOARD/events"
if [ -e "$BOARD/hostile-$x" ]; then read -r hostile < "$BOARD/hostile-$x"; fi
if [ -e "$checkpoint" ]; then read -r step state < "$checkpoint"; fi
# As Lightning does, it ends with 0 when it is told to stop.
trap 'exit 0' TERM
if [ "$hostile" = ignores-sigterm ]; then trap '' TERM; fi

while [ "$step" -lt 6 ]; do
  if [ -e "$BOARD/broken-$HOST" ]; then echo "CUDA error: an uncorrectable ECC error" >&2; exit 1; fi
  if [ -n "$PAUSE" ]; then sleep "$PAUSE" & wait; fi
  step=$((step + 1)) state=$(((state * 48271 + 11) % 2147483647))
  echo "step $x" >> "$BOARD/events"
  echo "{\"step\":$step,\"loss\":$state}"
  echo "$step $state" > "$checkpoint.partial"
  mv "$checkpoint.partial" "$checkpoint"
done

# Trials may not outrun the faults.
until [ -e "$BOARD/open-$x" ]; do sleep 0.5 & wait; done
echo "$state" > "$SWEEP_OUTPUT_DIR/model"
echo "end $x" >> "$BOARD/events"
case $hostile in
  leaves-a-daemon) setsid sleep 10000 < /dev/null > /dev/null 2>&1 & ;;
  writes-many-files) cd "$SWEEP_OUTPUT_DIR" && seq 1000 | xargs touch ;;
  leaves-a-pipe) mkfifo "$SWEEP_OUTPUT_DIR/pipe" || true ;;
  prints-deep-json) yes '{"a":' | head -n 5000 | tr -d '\n'; printf 1; yes '}' | head -n 5000 | tr -d '\n'; echo ;;
  floods-its-log) head -c 3000000 /dev/zero | tr '\0' '\377' >&2 ;;
  always-crashes) kill -s SEGV $$ ;;
  spoils-its-output) rm -r "$SWEEP_OUTPUT_DIR"; echo > "$SWEEP_OUTPUT_DIR" ;;
esac
