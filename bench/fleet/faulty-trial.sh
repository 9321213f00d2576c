# A short trial whose every step depends on the one before, so that a wrong resume shows in its numbers.
# It notes in $BOARD when it starts, computes a step and ends.
x=${1#--x=}
checkpoint=$SWEEP_CHECKPOINT_DIR/state
step=0 state=$((x * 7919 + SWEEP_SEED)) curve=
echo "start $x $$ $PPID" >> "$BOARD/events"
if [ -e "$checkpoint" ]; then read -r step state curve < "$checkpoint"; fi
for line in $curve; do echo "$line"; done

while [ "$step" -lt 6 ]; do
  sleep 0.05
  while [ -e "$BOARD/hold" ]; do sleep 0.05; done
  step=$((step + 1)) state=$(((state * 48271 + 11) % 2147483647))
  line="{\"step\":$step,\"loss\":$state}" curve="$curve $line"
  echo "step $x" >> "$BOARD/events"
  echo "$step $state $curve" > "$checkpoint.partial"
  mv "$checkpoint.partial" "$checkpoint"
  echo "$line"
done

# The last trial keeps the sweep going until every fault has been dealt.
while [ "$x" = "$LAST" ] && [ ! -e "$BOARD/calm" ]; do sleep 0.05; done
echo "$state" > "$SWEEP_OUTPUT_DIR/model"
echo "end $x" >> "$BOARD/events"
