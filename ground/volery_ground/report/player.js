// Moves the drones of the 3D view through time.
(() => {
  const { times_s: times, drones, intruders, closest_s: closest } = JSON.parse(document.getElementById("motion").text);
  const [view, slider, clock, play, speed, jump] = ["flight", "time", "clock", "play", "speed", "closest"].map((id) =>
    document.getElementById(id),
  );
  const end = times.at(-1);
  let playing = false;
  let drawing = false;
  let shown = null;

  const between = (frames, frame, share, axis) =>
    frames[frame].map((before, index) => {
      const [from, to] = [before[axis], frames[Math.min(frame + 1, frames.length - 1)][index][axis]];
      return from === null || to === null ? from : from + (to - from) * share;
    });

  // One drawing at a time, and always of the newest moment, so that a slow machine skips and never falls behind.
  async function draw() {
    if (drawing || shown === slider.valueAsNumber) return;
    drawing = true;
    shown = slider.valueAsNumber;
    const frame = Math.max(times.findLastIndex((time) => time <= shown), 0);
    const share = frame + 1 < times.length ? (shown - times[frame]) / (times[frame + 1] - times[frame]) : 0;
    const [x, y, z] = [0, 1, 2].map((axis) => [drones, intruders].map((each) => between(each, frame, share, axis)));
    await Plotly.restyle(view, { x, y, z }, [view.data.length - 2, view.data.length - 1]);
    clock.textContent = `${shown.toFixed(2)} s`;
    drawing = false;
    requestAnimationFrame(draw);
  }

  function setPlaying(value) {
    playing = value;
    play.textContent = playing ? "Pause" : "Play";
  }

  function seek(time) {
    setPlaying(false);
    slider.value = time;
    draw();
  }

  let before = null;
  let dragging = false;
  function tick(now) {
    if (playing && !dragging) {
      slider.value = slider.valueAsNumber + ((now - before) / 1000) * Number(speed.value);
      if (slider.valueAsNumber >= end) setPlaying(false);
      draw();
    }
    before = now;
    requestAnimationFrame(tick);
  }

  slider.min = times[0];
  slider.max = end;
  slider.oninput = () => seek(slider.value);
  play.onclick = () => {
    if (slider.valueAsNumber >= end) slider.value = times[0];
    setPlaying(!playing);
  };
  jump.hidden = closest === null;
  jump.onclick = () => seek(closest);
  view.addEventListener("pointerdown", () => (dragging = true), true); // a redraw would undo the turn of the camera
  addEventListener("pointerup", () => (dragging = false), true);
  addEventListener("load", () => {
    for (const chart of document.querySelectorAll(".js-plotly-plot:not(#flight)")) {
      chart.on("plotly_click", ({ points }) => {
        seek(points[0].x);
        view.scrollIntoView({ behavior: "smooth", block: "center" });
      });
    }
    seek(times[0]);
    requestAnimationFrame(tick);
  });
})();
