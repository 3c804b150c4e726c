"""The words that surround a choice: labels before it, and remarks after it that uphold or undo it.

The patterns are applied to text folded by `_choice_text`, so spaces are single.
"""

import re

from digline.core._reading.choice_text import WORD, fold_letters


def _any(words: str) -> str:
    """A pattern for any of the comma-separated phrases, as written or as folded."""
    phrases = {form.strip() for word in words.split(",") for form in (word, fold_letters(word))}
    ordered = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    return "(?:" + "|".join(map(re.escape, ordered)) + ")"


def _whole(words: str) -> str:
    # Scripts written without spaces have no word boundary to look for.
    return rf"(?:(?<!{WORD})|(?!{WORD})){_any(words)}(?:(?!{WORD})|(?<!{WORD}))"


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_ANSWER = _any(
    """answer, ans, verdict, decision, response, result, conclusion, selection, classification, output,
    solution, final, përgjigje, përgjigjja, përgjigjia, përgjigja, vendimi, antwort, lösung, réponse,
    respuesta, resposta, risposta, antwoord, svar, svaret, vastaus, odpowiedź, odpověď, odpoveď, odgovor,
    válasz, răspuns, răspunsul, cevap, yanıt, jawaban, jawapan, jibu, đáp án, trả lời, câu trả lời, ответ,
    відповідь, отговор, одговор, απάντηση, الإجابة, الجواب, إجابة, پاسخ, جواب, תשובה, התשובה, उत्तर, जवाब,
    উত্তর, คำตอบ, 答案, 回答, 答え, 答, 解答, 正解, 结论, 結論, 정답, 답변, 답"""
)
_OPTION = _any(
    """option, choice, letter, key, label, category, class, alternative, opsioni, alternativa, opción,
    opção, opzione, scelta, choix, optie, wahl, seçenek, вариант, επιλογή, الخيار, विकल्प, 选项, 選項,
    选择, 選擇, 選択肢, 选, 選"""
)
_BEFORE_NOUN = _any(
    """the, my, our, final, correct, right, best, selected, chosen, short, die, meine, richtige, korrekte,
    endgültige, la, ma, mi, bonne, a, het, juiste, mitt, riktig, doğru, poprawna, правильный, мой,
    окончательный, η, σωστή, सही, 我, 我的, 正确, 正確, 最终, 最終, 최종"""
)
_AFTER_NOUN = _any("""final, finale, correcte, correcta, correta, corretta, e saktë, përfundimtare, الصحيحة, الصحيح""")
_IS = _any("is, would be, është, ist, lautet, est, es, é, è, er, är, to, είναι, هي, هو, 是, 为, 為, は, 은")
_COLON = r"(?:[:=→]|->|[-–—](?= ))"
_I_CHOOSE = r"i(?: would| will|'d|'ll)? (?:choose|pick|select|go with)\b"


def _label(noun: str) -> str:
    phrase = rf"(?:{_BEFORE_NOUN}[ _]?){{0,3}}{noun}(?: {_AFTER_NOUN})?(?: ?{_IS})?"
    return rf"{phrase}(?:(?!{WORD})|(?<!{WORD}))(?: ?{_COLON})?"


ANSWER_LABEL = _compile(rf"{_label(_ANSWER)}|{_I_CHOOSE}")
LEAD_IN = _compile(
    rf"{_label(f'(?:{_ANSWER}|{_OPTION})')}|{_I_CHOOSE}|(?:it is|it's|here is|here's)\b"
    r"|(?:therefore|thus|hence|so)\b,?|(?:based on|according to) [^,]{1,80},"
)
ANSWER_FIELD = _compile(rf"(?:{_BEFORE_NOUN}[ _]?)?(?:{_ANSWER}|{_OPTION})")
SECOND_THOUGHT = _compile(
    r"(?:(?:no|oh|but|hmm|wait|actually|sorry|correction|on (?:second thoughts?|reflection))\b[ ,.:!—-]*+)++"
)

# What may follow a key with no punctuation in between.
AFFIRMATION = _compile(
    r" ?(?:is (?:correct|right|(?:the|my) (?:(?:correct|right|best|final) )?(?:answer|choice|option|one))"
    r"(?= ?[.,:;!(–—-]|$| (?:because|since)\b)|(?=(?:because|since)\b)|です|입니다|है|[✅✔✓])"
)

_OR = _whole(
    """or, and/or, either, vs, versus, ose, apo, oder, ou, oppure, eller, veya, ya da, lub, albo, nebo,
    или, або, أو, या, 或, 还是, 還是, または, 又は, あるいは, 또는"""
)
_MAYBE = _whole(
    """maybe, perhaps, possibly, probably, likely, most likely, presumably, i think, i guess, i believe,
    i suppose, ndoshta, mbase, vielleicht, wahrscheinlich, peut-être, probablement, quizás, quizá, tal vez,
    talvez, forse, kanskje, belki, возможно, наверное, ίσως, ربما, शायद, 可能, 也许, 也許, 大概, たぶん, 아마"""
)
_BUT = r"(?:(?:but|though|although|well),? )?"

# Matched where a remark starts.
HEDGE = _compile(
    rf"{_BUT}(?:{_OR}|{_MAYBE}|[/|&]|(?:wait|unsure|uncertain|unclear|unlikely|unless|sorry|not really)\b)"
    r"|[^.!。]*?[?؟]"
)
# Searched for anywhere in a remark.
DOUBT = _compile(
    r"\b(?:not (?:\w++ )?sure|no idea|hard to (?:say|tell)|it depends|a guess|scratch that|i mean|wait[,.!]"
    r"|i (?:cannot|can't|can not|do not|don't) (?:\w++ )?(?:know|tell|say|answer|determine|decide|help|be)"
    r"|i(?: am|'m) (?:unsure|uncertain|not certain|unable|guessing)|(?:could|might|may) be wrong"
    r"|(?:not enough|insufficient) information|(?:but|it is|it's) (?:unclear|uncertain)"
    rf"|{_MAYBE} not(?! \w))"
)
_WRONG = _whole(
    "wrong, incorrect, false, ruled out, eliminated, excluded, falsch, faux, gabim, неверно, 错, 錯, 不对, 不正确"
)
REJECTION = _compile(
    r"(?:(?:however|though),? )?"
    rf"(?:(?:this|that|which|it) )?(?:is )?(?:{_WRONG}|no|not(?: correct| right| it| this one| the answer)?)"
    r"(?: answer)?(?! ?[a-z-])|[❌✗✘]"
)
DENIAL = _compile(rf"(?:,(?= (?:is|are|was)))? ?(?:\w++ (?:not|never)\b|(?:is|are|was) {_WRONG}|\w+n't\b|cannot\b)")
NEGATIVE_KEY = _compile(rf"no|{_WRONG}")

# What stands around another option's key when a remark sets it aside, offers it, or uses it as a word.
SET_ASIDE = _compile(r"(?:\b(?:not|rather than|instead of|unlike|nicht|pas) (?:option )?\(?|不是|而非)$")
OFFERED = _compile(rf"(?:{_OR}|{_MAYBE}|\b(?:actually|also|be|partly)|[/&]) ?$")
JOINED = _compile(rf"(?:{_OR}|and\b|[/&])")
RUNS_ON = _compile(
    rf"[ -](?!{_OR}|(?:and|is|are|was|if|also|too|as|could|might|may|would|seems|for|in|on|because)\b)"
    r"[^\W\d_]"
)
