// One generated story. Entities come and go by chance, so that no phrase shows whether it will be mentioned again.
import type { Random } from "../../../support/random.js";
import { sortClusters } from "../clusters.js";
import type { Document, Span } from "../document.js";
import * as lexicon from "./lexicon.js";

type Case = "subject" | "object" | "possessive";

interface Entity {
  kind: lexicon.Kind;
  gender: lexicon.Gender;
  noun: string;
  name?: string[];
  /** Part of the scenery: never picked again. */
  passing: boolean;
  mentions: Span[];
}

const PRONOUNS = {
  female: { subject: "she", object: "her", possessive: "her" },
  male: { subject: "he", object: "him", possessive: "his" },
  thing: { subject: "it", object: "it", possessive: "its" },
  group: { subject: "they", object: "them", possessive: "their" },
  speaker: { subject: "I", object: "me", possessive: "my" },
  listener: { subject: "you", object: "you", possessive: "your" },
};

/** The chance that a slot brings in a new entity. */
const NOVELTY: Record<lexicon.Kind, number> = { person: 0.17, thing: 0.4, place: 0.45, group: 0.3 };
/** The share of sentences that are spoken. */
const SPEECH_BY_GENRE = { tale: 0.15, report: 0, dialogue: 0.7 };
const MAX_DEPTH = 2;

function pronounsOf({ kind, gender }: Entity): Record<Case, string> {
  return PRONOUNS[kind === "person" ? gender : kind === "group" ? "group" : "thing"];
}

export class Story {
  private readonly words: string[] = [];
  /** The most recently mentioned first. */
  private entities: Entity[] = [];
  private voices?: { speaker: Entity; listener: Entity };
  private inSentence: Entity[] = [];

  constructor(private readonly random: Random) {}

  tell(id: string): Document {
    const [genre, speech] = this.random.pick(Object.entries(SPEECH_BY_GENRE));
    const leads = [this.invent("person", true), this.invent("person", true)];
    const sentences: string[][] = [];
    const speakers: string[] = [];
    for (let left = 13 + this.random.below(10); left > 0; left--) {
      const [speaker, listener] = this.random.shuffled(leads);
      const spoken = leads.every(({ mentions }) => mentions.length > 0) && this.chance(speech);
      this.voices = spoken ? { speaker, listener } : undefined;
      sentences.push(this.sentence(this.random.pick(spoken ? lexicon.SPEECH : lexicon.NARRATION)));
      speakers.push(spoken ? (speaker.name ?? []).join(" ") : "");
    }
    const clusters = sortClusters(this.entities.map(({ mentions }) => mentions));
    return { id, genre, sentences, ...(speakers.some(Boolean) && { speakers }), clusters };
  }

  private chance(probability: number): boolean {
    return this.random.uniform() < probability;
  }

  private sentence(frame: string): string[] {
    const start = this.words.length;
    this.inSentence = this.voices ? Object.values(this.voices) : [];
    let subject: Entity | undefined;
    for (const item of frame.split(" ")) {
      const [slot, role] = item.slice(1, -1).split(":");
      if (item.startsWith("<")) {
        this.words.push(...this.random.pick(lexicon.PHRASES[slot]).split("_"));
      } else if (item.startsWith("{")) {
        const voice = slot === "speaker" || slot === "listener" ? this.voices?.[slot] : undefined;
        const entity = voice ?? (role === "again" && subject ? subject : this.choose(slot as lexicon.Kind));
        subject ??= entity;
        this.mention(entity, role === "object" ? "object" : "subject", 0);
      } else {
        this.words.push(item);
      }
    }
    this.words[start] = this.words[start][0].toUpperCase() + this.words[start].slice(1);
    return this.words.slice(start);
  }

  private invent(kind: lexicon.Kind, lead = false): Entity {
    const { random } = this;
    const gender = random.pick(["female", "male"] as const);
    const passing = !lead && this.chance(0.25);
    const entity: Entity = { kind, gender, noun: random.pick(lexicon.NOUNS[kind]), passing, mentions: [] };
    if (kind === "person" && (lead || this.chance(0.4))) {
      const unused = lexicon.FIRST_NAMES[gender].filter(
        (first) => !this.entities.some(({ name }) => name?.[0] === first),
      );
      entity.name = [random.pick(unused), random.pick(lexicon.SURNAMES)];
    } else if (kind === "place" && this.chance(0.25)) {
      entity.name = [random.pick(lexicon.TOWNS)];
    }
    const namesake = entity.name && this.entities.find(({ name }) => name?.[0] === entity.name?.[0]);
    if (!namesake) this.entities.push(entity);
    return namesake ?? entity;
  }

  /** A recent entity is likelier than one that was last heard of long ago. */
  private choose(kind: lexicon.Kind): Entity {
    const known = this.entities.filter((one) => one.kind === kind && !one.passing && !this.inSentence.includes(one));
    const entity =
      known.length === 0 || this.chance(NOVELTY[kind])
        ? this.invent(kind)
        : (known.find(() => this.chance(0.55)) ?? known[0]);
    this.inSentence.push(entity);
    return entity;
  }

  private mention(entity: Entity, role: Case, depth: number): void {
    const start = this.words.length;
    const pronoun = this.pronounFor(entity)?.[role];
    if (pronoun) {
      this.words.push(pronoun);
    } else {
      if (entity.name) this.name(entity, entity.name, role === "possessive" ? MAX_DEPTH : depth);
      else this.describe(entity, role === "possessive", depth);
      if (role === "possessive") this.words.push("'s");
    }
    entity.mentions.push([start, this.words.length - 1]);
    this.entities = [entity, ...this.entities.filter((other) => other !== entity)];
  }

  /** Mostly for the latest entity that the pronoun fits, and now and then for the one before it. */
  private pronounFor(entity: Entity): Record<Case, string> | undefined {
    if (entity === this.voices?.speaker) return PRONOUNS.speaker;
    if (entity === this.voices?.listener) return PRONOUNS.listener;
    const last = entity.mentions.at(-1);
    if (!last || this.words.length - last[1] > 25) return undefined;
    const rank = this.entities.filter((other) => pronounsOf(other) === pronounsOf(entity)).indexOf(entity);
    return this.chance(([0.7, 0.12][rank] ?? 0) * (entity.kind === "place" ? 0.3 : 1)) ? pronounsOf(entity) : undefined;
  }

  private name(entity: Entity, name: string[], depth: number): void {
    if (entity.kind === "place") {
      this.words.push(...name);
    } else if (entity.mentions.length === 0) {
      if (this.chance(0.3)) this.words.push("the", entity.noun);
      this.words.push(...name);
      if (depth < MAX_DEPTH && this.chance(0.15)) this.attach("of", "place", depth);
    } else {
      this.words.push(...(this.chance(0.8) ? [name[0]] : [entity.gender === "female" ? "Ms." : "Mr.", name[1]]));
    }
  }

  private describe(entity: Entity, possessive: boolean, depth: number): void {
    const { kind } = entity;
    const isNew = entity.mentions.length === 0;
    const mayNest = depth < MAX_DEPTH;
    const adjective = this.chance(isNew ? 0.45 : 0.1) ? [this.random.pick(lexicon.ADJECTIVES[kind])] : [];
    if (mayNest && kind !== "group" && this.chance(isNew ? 0.3 : kind === "thing" ? 0.12 : 0)) {
      if (kind === "person") entity.noun = this.random.pick(lexicon.RELATIVES[entity.gender]);
      const owner = this.inSentence.find((other) => other.kind === "person" && other.mentions.length > 0);
      this.mention(owner && this.chance(0.6) ? owner : this.choose("person"), "possessive", depth + 1);
      this.words.push(...adjective, entity.noun);
      return;
    }
    const phrase = [...adjective, entity.noun];
    const indefinite = kind === "group" ? "some" : /^[aeiou]/.test(phrase[0]) ? "an" : "a";
    this.words.push(isNew && this.chance(kind === "place" ? 0.3 : 0.65) ? indefinite : "the", ...phrase);
    if (mayNest && !possessive && isNew && this.chance(0.25)) {
      if (kind === "person" && this.chance(0.5)) this.attach("with", "thing", depth);
      else this.attach(kind === "place" ? "near" : "from", "place", depth);
    }
  }

  private attach(preposition: string, kind: lexicon.Kind, depth: number): void {
    this.words.push(preposition);
    this.mention(this.choose(kind), "object", depth + 1);
  }
}
