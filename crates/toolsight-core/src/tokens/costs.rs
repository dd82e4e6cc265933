//! What characters cost, in hundredths of a token.
//!
//! The figures are rounded from a least-squares fit to o200k counts, aimed 9% high. `docs/figures.md` gives
//! the texts and the errors.

/// What an ASCII letter costs inside a word, in eighths of a token: a row for the letter before it, and a
/// column for itself. Pairs that are common in English and in code cost little.
const LETTER_PAIRS: [&[u8; 26]; 26] = [
    //abcdefghijklmnopqrstuvwxyz
    b"30005303043000504200652208", // a
    b"15440444235155054534054444", // b
    b"34230040341325044000554534", // c
    b"03320454154445054527655434", // d
    b"34000045255312600000401007", // e
    b"14331144044444054133354444", // f
    b"44440533744373454224244574", // g
    b"34540444044654044531154444", // h
    b"51022004712600043100805342", // i
    b"44442445443444344454644454", // j
    b"35440440444655644606543445", // k
    b"05400055066334144430144435", // l
    b"02551554156136104423354445", // m
    b"34000300544333134400544425", // n
    b"82104014325110634034041347", // o
    b"25530542355054125020164424", // p
    b"44544444454344454544044444", // q
    b"04020807051040045102352513", // r
    b"65240543044634313602044429", // s
    b"25230370054465005105152502", // t
    b"30341474553104724010642304", // u
    b"35550454055545054454544555", // v
    b"04440441044442144344345444", // w
    b"24442454344534424440454444", // x
    b"24445344444535324432453444", // y
    b"65540445744465244555444446", // z
];

/// Frequent Han characters, which mostly share a token with a neighbour. Others take one or two each.
const COMMON_HAN: &str = "\
    的一是不了在人有我他这个们中来上大为和国地到以说时要就出会可也你对生能而子那得于着下自之年过发后\
    作里用道行所然家种事成方多经么去法学如都同现当没动面起看定天分还进好小部其些主样理心本前开但因只\
    从想实日者意无力它与长把机十民第公此已工使情明性知全三又关点正业外将两高间由问很最重并物手应向头\
    文体美相见被利什二等产或新己制身果加月话合回特代内信表化给世位次度门任常先通教原提立及比员解名真\
    论处义各入口认条平系气题活更别变总何电数安少报结反受目量感建务做接必场件计管期市直资命金指许统区\
    保至形社便空决展科司基书非则界达光放强即且权思设式色路记品求程持据标单需交际规络网术服户息输错误\
    类请择项置录检查显示除选";

/// A bit for each character of the Basic Multilingual Plane.
static IS_COMMON_HAN: [u8; 1 << 13] = {
    let (mut bits, mut rest) = ([0; 1 << 13], COMMON_HAN.as_bytes());
    while let [a, b, c, after @ ..] = rest {
        let code = (*a as usize & 0xf) << 12 | (*b as usize & 0x3f) << 6 | *c as usize & 0x3f;
        bits[code / 8] |= 1 << (code % 8);
        rest = after;
    }
    bits
};

/// It means nothing for other characters than letters, but may be asked of any.
#[inline(always)]
pub(super) fn letter_pair(before: u8, letter: u8) -> usize {
    static COSTS: [u8; 32 * 32] = {
        let (mut costs, mut pair) = ([0; 32 * 32], 0);
        while pair < 26 * 26 {
            let (row, column) = (pair / 26, pair % 26);
            costs[(row + 1) * 32 + column + 1] = (LETTER_PAIRS[row][column] - b'0') * 25 / 2;
            pair += 1;
        }
        costs
    };
    COSTS[usize::from(before % 32) * 32 + usize::from(letter % 32)].into()
}

/// A sign in a long row of its like. Vocabularies have long tokens only for those that draw rules.
pub(super) fn repeated_sign(sign: char) -> usize {
    match sign {
        '[' | ']' | '{' | '}' | '&' | '`' => 52,
        '(' | ')' | '"' | '\'' | ',' | '$' | '\\' | '|' => 26,
        '<' | '>' | '?' | '@' | '^' => 13,
        _ => 10,
    }
}

/// A character beyond ASCII, with its cost.
pub(super) enum Wide {
    /// Of a script that puts spaces between words.
    Letter(usize),
    Ideograph(usize),
    Sign(usize),
}

/// `place` is how many letters of its word come before the character.
pub(super) fn wide(character: char, place: usize) -> Wide {
    use Wide::{Ideograph, Letter, Sign};

    match character as usize {
        ..0xc0 | 0x2000..0x2070 | 0x3000..0x3040 | 0xfe00..0x1_0000 => Sign(100), // punctuation
        0xc0..0x100 => Letter(76),                                                // accented Latin
        0x100..0x180 => Letter(90),
        0x180..0x370 => Letter(116),
        0x370..0x400 => Letter(34),                         // Greek
        0x400..0x410 | 0x44a | 0x450..0x530 => Letter(160), // Cyrillic that is rare in Russian
        0x410..0x430 => Letter(70),
        0x430..0x450 => Letter(if place < 5 { 23 } else { 3 }),
        0x530..0x590 => Letter(33), // Armenian
        0x590..0x600 => Letter(36), // Hebrew
        0x600..0x64b => Letter(25), // Arabic
        0x64b..0x700 => Letter(32),
        0x700..0x800 => Letter(200),
        0x900..0x980 => Letter(31),                                   // Devanagari
        0x980..0xa00 => Letter(33),                                   // Bengali
        0xa00..0xa80 => Letter(61),                                   // Gurmukhi
        0xa80..0xb00 | 0xb80..0xd80 => Letter(37),                    // Gujarati, Tamil to Malayalam
        0xd80..0xe00 | 0x1000..0x10a0 | 0x1780..0x1800 => Letter(62), // Sinhala, Myanmar, Khmer
        0xe00..0xe80 => Letter(44),                                   // Thai
        0x10a0..0x1100 => Letter(28),                                 // Georgian
        0x1e00..0x1f00 => Letter(10),                                 // Vietnamese
        0x2190..0x2195 | 0x2500..0x25a0 => Sign(160),                 // plain arrows and boxes
        0x2070..0x2340 | 0x2440..0x26c0 | 0x2700..0x27c0 | 0x2b00..0x2b40 => Sign(200), // other common symbols
        0x3040..0x30a0 => Ideograph(74),                                                // Hiragana
        0x30a0..0x3100 => Ideograph(68),                                                // Katakana
        code @ 0x4e00..0xa000 if IS_COMMON_HAN[code / 8] >> (code % 8) & 1 == 1 => Ideograph(52),
        0x4e00..0xa000 => Ideograph(136),
        0xac00..0xd7b0 => Letter(58), // Hangul
        0x1_f300..0x1_f540 | 0x1_f600..0x1_f6c0 | 0x1_f900..0x1_f980 => Sign(200), // common emoji
        0x1_f000..0x2_0000 => Sign(300),
        // Anything else may take a token for each byte.
        _ => Sign(100 * character.len_utf8()),
    }
}
