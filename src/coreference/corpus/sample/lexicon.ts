// The words and sentence frames of the generated stories.

function list(words: string): string[] {
  return words.trim().split(/\s+/);
}

export type Gender = "female" | "male";

export const FIRST_NAMES: Record<Gender, string[]> = {
  female: list(`Ada Bianca Clara Dora Elsa Farah Greta Hana Ines Julia Kira Lena Mira Nadia Olga Petra Rosa Sara Tessa
    Uma Vera Wanda Yara Zoe Amina Carmen Edith Irene`),
  male: list(`Anton Boris Carlos David Emil Felix Gustav Hugo Ivan Jonas Karim Leo Marco Nils Omar Pablo Rafael Simon
    Tomas Umar Victor Walter Yusuf Arthur Bruno Edgar Henrik Oscar`),
};

export const SURNAMES: string[] = list(`Abbott Berg Castell Dunn Eller Falk Garner Holt Ibarra Jansen Keller Lund Moreno
  Novak Okafor Price Quinn Rossi Sato Thorne Varga Weiss Young Zeller`);

export const RELATIVES: Record<Gender, string[]> = {
  female: list("sister mother aunt daughter niece cousin neighbour friend"),
  male: list("brother father uncle son nephew cousin neighbour friend"),
};

export const TOWNS: string[] = list(`Ashford Brindle Corvale Dunmere Eastwick Fernhill Glenby Harlow Ivybank Kestrel
  Larkfield Marlow Northam Oakhurst Pelham Redmoor`);

export type Kind = "person" | "thing" | "place" | "group";

export const NOUNS: Record<Kind, string[]> = {
  person: list(`baker sailor doctor teacher farmer painter judge clerk tailor miller nurse pilot singer merchant guard
    student cook driver mayor stranger weaver printer`),
  thing: list(`key letter map lamp basket ring book coat knife clock bottle box coin drum ladder mirror parcel rope
    saddle ticket violin wagon kettle blanket hammer photograph notebook barrel`),
  place: list(`mill harbour market station bridge garden library inn school church bakery orchard tower cellar square
    workshop farm museum quarry theatre`),
  group: list("children soldiers neighbours workers travellers musicians farmers sailors students traders visitors"),
};

export const ADJECTIVES: Record<Kind, string[]> = {
  person: list("young old tall quiet tired cheerful nervous clever famous retired"),
  thing: list("small heavy broken red green wooden silver dusty new strange torn cheap"),
  place: list("old empty crowded narrow ruined northern little busy"),
  group: list("young hungry noisy local weary angry"),
};

/** A frame's `<name>` is one of these phrases, or several words joined by "_". None of them is a mention. */
export const PHRASES: Record<string, string[]> = {
  met: list("met thanked followed visited warned greeted blamed helped called watched avoided trusted"),
  took: list("took found lost mended sold bought hid dropped carried opened examined borrowed painted"),
  gave: list("gave handed sent showed lent offered returned"),
  went: list("went walked hurried drove returned ran rode"),
  said: list("said thought knew heard feared hoped noticed claimed"),
  at: list("at near behind outside beside in"),
  when: list("Later Then Soon Afterwards Meanwhile At_last By_the_way In_the_end All_the_same After_a_while"),
  how: list("quickly quietly again at_once in_a_hurry by_chance on_the_whole without_a_doubt for_a_while"),
  felt: list("tired pleased worried late hungry silent curious ill"),
  looked: list("ruined safe useless lovely odd dark"),
  because: list("because although before after while when"),
  weather: list("raining snowing late cold getting_dark almost_over"),
};

/**
 * A slot such as `{person}` is a subject, `{person:object}` an object and `{person:again}` the subject once more.
 * `{speaker}` and `{listener}` are "I" and "you". A bare "it" or "It" refers to nothing.
 */
export const NARRATION: string[] = [
  "{person} <met> {person:object} <at> {place:object} .",
  "{person} <took> {thing:object} <how> .",
  "{person} <gave> {thing:object} to {person:object} .",
  "<when> , {person} <went> to {place:object} .",
  "<when> , {person} <took> {thing:object} and <met> {person:object} .",
  "{person} <said> that {person} <took> {thing:object} .",
  "{person} <said> that {person:again} was <felt> .",
  "{person} <went> to {place:object} <because> {person:again} <took> {thing:object} .",
  "<because> {person} was <felt> , {person} <took> {thing:object} .",
  "{thing} was <looked> , but {person} <went> to {place:object} <how> .",
  "{thing} lay <at> {place:object} .",
  "{place} looked <looked> <because> it was <weather> .",
  "It was <weather> , and {person} was <felt> .",
  "It seemed that {group} <took> {thing:object} .",
  "{group} <met> {person:object} <how> .",
  "{person} <met> {group:object} <because> {group} <took> {thing:object} .",
  "{group} <went> to {place:object} with {thing:object} .",
  "{person} was a fool to leave {thing:object} <at> {place:object} .",
  "{person} made it to {place:object} <how> .",
  "{person} <took> {thing:object} and {thing:object} .",
];

export const SPEECH: string[] = [
  "{speaker} <took> {thing:object} <at> {place:object} .",
  "{speaker} <said> that {listener} <met> {person:object} .",
  "Have {listener} seen {thing:object} ?",
  "{person} <gave> {thing:object} to {speaker:object} .",
  "Well , you know , {person} <went> to {place:object} .",
  "{speaker} will wait for {listener:object} <at> {place:object} .",
  "Why did {listener} tell {group:object} about {thing:object} ?",
  "{speaker} was <felt> <because> it was <weather> .",
  "No , {thing} was <looked> !",
];
