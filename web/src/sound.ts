// A few sounds, made on the spot so that there is nothing to fetch.

interface Voice {
  /** Noise through a low-pass filter, or else a tone. */
  isNoise: boolean;
  fromHertz: number;
  toHertz: number;
  seconds: number;
  loudness: number;
}

const VOICES = {
  rifle: { isNoise: true, fromHertz: 5000, toHertz: 300, seconds: 0.11, loudness: 0.5 },
  rocket: { isNoise: true, fromHertz: 500, toHertz: 2000, seconds: 0.35, loudness: 0.6 },
  blast: { isNoise: true, fromHertz: 1200, toHertz: 40, seconds: 0.8, loudness: 1.5 },
  hit: { isNoise: false, fromHertz: 1300, toHertz: 1200, seconds: 0.06, loudness: 0.3 },
  kill: { isNoise: false, fromHertz: 700, toHertz: 1900, seconds: 0.25, loudness: 0.4 },
  hurt: { isNoise: false, fromHertz: 170, toHertz: 60, seconds: 0.16, loudness: 0.7 },
} satisfies Record<string, Voice>;

/** At this distance a sound is half as loud. */
const HALF_DISTANCE = 120;
const MAX_PLAYING = 12;

/** Once for each, since setting up a voice costs far more than playing a recording of it. */
function record(voice: Voice, sampleRate: number): Promise<AudioBuffer> {
  const length = Math.ceil(voice.seconds * sampleRate);
  const context = new OfflineAudioContext(1, length, sampleRate);
  const noise = context.createBuffer(1, length, sampleRate);
  noise.copyToChannel(
    Float32Array.from({ length }, () => Math.random() * 2 - 1),
    0,
  );
  const sweep = (parameter: AudioParam, from: number, to: number): void => {
    parameter.setValueAtTime(from, 0).exponentialRampToValueAtTime(to, voice.seconds);
  };
  const tone = voice.isNoise ? undefined : new OscillatorNode(context, { type: "triangle" });
  const source = tone ?? new AudioBufferSourceNode(context, { buffer: noise });
  const filter = new BiquadFilterNode(context, { frequency: 8000 });
  const gain = new GainNode(context);
  sweep((tone ?? filter).frequency, voice.fromHertz, voice.toHertz);
  sweep(gain.gain, 1, 0.01);
  source.connect(filter).connect(gain).connect(context.destination);
  source.start();
  return context.startRendering();
}

export class Sound {
  volume = 0.4;
  private context?: AudioContext;
  private readonly recordings = new Map<string, AudioBuffer>();
  private playing = 0;

  /** Browsers allow sound only after a click or a key. */
  enable(): void {
    if (this.context) return;
    this.context = new AudioContext();
    for (const [name, voice] of Object.entries(VOICES))
      void record(voice, this.context.sampleRate).then((it) => this.recordings.set(name, it));
  }

  play(name: keyof typeof VOICES, distance = 0): void {
    const [{ context }, buffer] = [this, this.recordings.get(name)];
    const loudness = (this.volume * VOICES[name].loudness) / (1 + distance / HALF_DISTANCE);
    const isCrowded = this.playing >= MAX_PLAYING && distance > 0;
    if (loudness < 0.04 || isCrowded) return;
    if (!buffer || context?.state !== "running" || document.hidden) return;

    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(new GainNode(context, { gain: loudness })).connect(context.destination);
    this.playing += 1;
    source.onended = () => (this.playing -= 1);
    source.start();
  }
}
