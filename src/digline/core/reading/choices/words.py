"""The words that surround a choice: labels before it, and remarks after it that uphold or undo it.

The patterns are applied to text folded by `LineReader.fold`, so spaces are single.
"""

import re

from digline.core.reading.choices.folding import BOXED, WORD, fold_letters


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


# Working has results and outputs along the way, so these do not mark the answer in the middle of a reply.
_OUTCOME = _any("response, result, output, solution, final")
_ANSWER = _any(
    """answer, answers, ans, verdict, decision, conclusion, selection, classification, antworten, réponses,
    respuestas, respostas, risposte, ответы, atsakymas, atbilde, vastus, sagot, jawabannya, cevabım, përgjigje,
    përgjigjja, përgjigjia, përgjigja, vendimi, antwort, lösung, réponse, respuesta, resposta, risposta, antwoord,
    svar, svaret, vastaus, odpowiedź, odpověď, odpoveď, odgovor, válasz, răspuns, răspunsul, cevap, yanıt, jawaban,
    jawapan, jibu, đáp án, trả lời, câu trả lời, ответ, відповідь, отговор, одговор, απάντηση, الإجابة, الجواب,
    إجابة, پاسخ, جواب, תשובה, התשובה, उत्तर, जवाब, উত্তর, คำตอบ, 答案, 回答, 答え, 答, 解答, 正解, 结论, 結論,
    정답, 답변, 답"""
)
_OPTION = _any(
    """option, options, choice, choices, letter, letra, lettre, lettera, buchstabe, opciones, opções, optionen,
    pilihan, opsi, şık, варіант, варианты, lựa chọn, phương án, گزینه, ข้อ, key, label, category, class,
    alternative, opsioni, alternativa, opción, opção, opzione, scelta, choix, optie, wahl, seçenek, вариант,
    επιλογή, الخيار, विकल्प, 选项, 選項, 选择, 選擇, 選択肢, 选, 選"""
)
_BEFORE_NOUN = _any(
    """the, my, our, final, correct, right, best, selected, chosen, short, die, meine, richtige, korrekte,
    endgültige, la, ma, mi, bonne, a, het, juiste, mitt, riktig, doğru, poprawna, правильный, мой, окончательный,
    η, σωστή, सही, अंतिम, সঠিক, l', le, las, les, as, mon, de, goede, rätt, rigtige, riktige, oikea, helyes,
    správná, prawidłowa, ostateczna, верный, итоговый, правильные, правильна, τελική, nihai, 本题, 本題, 此题,
    这道题, 的, 正しい, 最終的な, 我, 我的, 正确, 正確, 最终, 最終, 최종"""
)
_AFTER_NOUN = _any(
    """final, finale, correcte, correctes, correcta, correctas, correta, corretas, certa, corretta, giusta, esatta,
    corect, e saktë, përfundimtare, đúng, chính xác, cuối cùng, yang benar, yang tepat, yang paling tepat, benar,
    akhir, sahihi, here, to this question, to the problem, to this problem, to the question, الصحيحة, الصحيح,
    النهائية, صحیح, درست, הנכונה, ที่ถูกต้อง"""
)
_IS = _any(
    """is, are, would be, should be, must be, has to be, will be, është, ist, sind, lautet, est, sont, es, son,
    sería, é, são, è, sono, er, är, to, on, je, este, là, adalah, ialah, ni, ay, это, είναι, هي, هو, היא, है, হল,
    হলো, คือ, 是, 为, 為, 应该是, 應該是, 应是, 应为, 就是, は, 은, 는"""
)
_THEREFORE = _any(
    """so, therefore, thus, hence, then, clearly, definitely, indeed, actually, finally, overall, in conclusion,
    that means, this means, which means, we conclude that, i conclude that, it follows that, donc, ainsi, alors,
    also, daher, somit, deshalb, folglich, por lo tanto, por tanto, entonces, así que, portanto, logo, então,
    quindi, dunque, dus, więc, zatem, pra, prandaj, jadi, maka, vậy, vì vậy, do đó, nên, yani, bu nedenle,
    dolayısıyla, значит, итак, поэтому, следовательно, отже, άρα, إذن, لذلك, אז, לכן, इसलिए, अतः, ดังนั้น, 所以,
    因此, 故, 综上, 综上所述, 则, したがって, よって, 따라서, 그러므로"""
)
_ARTICLE = r"(?: (?:la|el|le|die|il|(?<=é )a)(?= \(?\w\)?(?:[.,:;]|$)))?"
_COLON = r"(?:[:=→]|->|[-–—](?= ))"
_I_CHOOSE = (
    r"(?:(?:i|we)(?: would| will|'d|'ll|'m| am)? (?:choose|pick|select|go with|going with)\b"
    r"|(?:i (?:change|am changing)|changing) my answer to\b"
    r"|(?:本题|本題|此题|我)?(?:应该|應該|应|應|故)?[选選][择擇]?(?![项項择擇])"
    rf"|{_whole('je choisis, ich wähle, elijo, escolho, scelgo, zgjedh, выбираю, chọn')}{_ARTICLE})"
)


def _label(noun: str) -> str:
    phrase = rf"(?:{_BEFORE_NOUN}[ _]?){{0,3}}{noun}(?:\(s\))?(?: ?{_AFTER_NOUN}){{0,2}}"
    verb = rf"(?:(?:,? {_THEREFORE},?)? ?{_IS}(?:,? {_THEREFORE}\b,?)?)?"
    return rf"{phrase}{verb}(?:(?!{WORD})|(?<!{WORD}))(?: ?{_COLON})?{_ARTICLE}"


ANSWER_LABEL = _compile(rf"{_label(_ANSWER)}|{_I_CHOOSE}")
OPTION_LABEL = _compile(_label(_OPTION))
CORRECT = _compile(r"corre[ct]|right|best|final|\bmy\b|richtig|bonne|giusta|doğru|прав|верн|正确|正確|đúng|benar|सही")
FINAL = _compile(rf"final|endgültig|окончательн|итогов|ostateczn|nihai|përfundimtar|最终|最終|최종|अंतिम|{BOXED}")
THEREFORE = _compile(rf"{_THEREFORE}(?:(?!{WORD})|(?<!{WORD}))(?: ist\b)?,? ?")
CLAUSE_START = _compile(
    rf"^|[.!?;,:] (?:and )?|[。,;:!?](?=[^\x00-\x7f])|。| [-–—] |—|(?={BOXED})"
    r"| (?=(?:and|so|the (?:correct |final )?answer is)\b)(?:and )?"
)
LEAD_IN = _compile(
    rf"{_label(f'(?:{_ANSWER}|{_OPTION}|{_OUTCOME})')}|{_I_CHOOSE}|{THEREFORE.pattern}"
    r"|(?:it is|it's|it (?:should|must|has to) be|here is|here's|c'est|es ist|es(?= la )"
    r"|(?:this|that|which) (?:leaves|matches|corresponds to))\b|应该是|應該是"
    r"|(?:based on|according to) [^,]{1,80},"
)
ANSWER_FIELD = _compile(rf"(?:{_BEFORE_NOUN}[ _]?)?(?:{_ANSWER}|{_OPTION}|{_OUTCOME})")
SECOND_THOUGHT = _compile(
    r"(?:(?:no|oh|but|hmm|wait|actually|sorry|correction|on (?:second thoughts?|reflection)"
    r"|oops|edit|update|however|rather|make that|nein|doch|eigentlich|non"
    r"|en fait|pardon|perdón|en realidad|não|na verdade"
    r"|anzi|nie|jo|hayır|нет|точнее|на самом деле|không|tidak|maaf|لا|नहीं)\b[ ,.:!—-]*+"
    r"|(?:其实|其實|抱歉|不,|いや|아니)[ ,.:!]*+)++"
)
# Takes back what was said before it, with or without a new answer.
WITHDRAWAL = _compile(
    r"(?:^|(?<=[.!?,;。] )|(?<=[。,(])|(?<=but )|(?<=oh )|(?<=no ))"
    + _whole(
        """wait, hold on, hang on, oops, correction, warte, moment, korrektur, attendez, attends, espera, espere,
        corrección, correção, aspetta, correzione, wacht, czekaj, prit, bekle, düzeltme, tunggu, khoan, подождите,
        подожди, стоп, поправка, انتظر, रुको, रुकिए, 不对, 不對, 等等, 等一下, 更正, 待って, 訂正, 잠깐, 잠깐만요,
        정정"""
    )
    + r"(?= ?[,.:!。—–-]|$| (?:no|a (?:moment|minute|second)|that|i|actually)\b)|"
    + _whole(
        """scratch that, on second thought, on second thoughts, i was wrong, i was mistaken, i made a mistake,
        i made an error, my mistake, my bad, i misread, i take that back, i retract, changed my mind,
        change my answer, ignore that, wrong letter, can't be right, doesn't seem right, actually no,
        disregard that, let me reconsider, let me correct, me equivoqué, me he equivocado, me enganei,
        je me suis trompé, ich habe mich geirrt, ho sbagliato, я ошибся, я ошиблась, gabova, 我错了, 我錯了,
        搞错了, 間違えました"""
    )
)

# What may follow a key with no punctuation in between.
AFFIRMATION = _compile(
    r" ?(?:is (?:correct|right|(?:the|my) (?:(?:correct|right|best|final) )?(?:answer|choice|option|one))"
    r"(?= ?[.,:;!(–—-]|$| (?:because|since)\b)|(?=(?:because|since|porque|car"
    r"|parce|weil|denn|perché|sepse|karena|vì|çünkü|потому)\b)"
    r"|です|である|でした|입니다|이다|번|है|است|[✅✔✓]"
    r"|'?d[iuü]r\b|(?:şikki|seçeneği)(?:dir)?\b"
    r"|(?:选项|選項|[项項])?(?:是正确的|是正确答案|正确|正確)|(?:选项|選項|[项項])(?![^ ,.。:(])"
    r"|が正解(?:です)?|[이가] 정답입니다"
    r"|(?:ist (?:richtig|korrekt|die richtige antwort)|est (?:correcte?|la bonne réponse)"
    r"|es (?:correct[ao]|la (?:respuesta |opción )?correcta)|é a (?:resposta )?correta|è corretta)(?= ?[.,:;!]|$))"
)

_OR = _whole(
    """or, and/or, either, vs, versus, ose, apo, oder, ou, oppure, eller, veya, ya da, lub, albo, nebo, или, або,
    أو, या, 或, 还是, 還是, または, 又は, あるいは, 또는"""
)
_MAYBE = _whole(
    """maybe, perhaps, possibly, probably, likely, most likely, presumably, i think, i guess, i believe, i suppose,
    ndoshta, mbase, vielleicht, wahrscheinlich, peut-être, probablement, quizás, quizá, tal vez, talvez, forse,
    kanskje, belki, возможно, наверное, ίσως, ربما, शायद, 可能, 也许, 也許, 大概, たぶん, 아마"""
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
    """wrong, incorrect, false, ruled out, eliminated, excluded, falsch, faux, fausse, incorrecte, incorrecta,
    incorrecto, incorreta, errada, errado, sbagliata, sbagliato, gabim, yanlış, sai, salah, неверно, неверен,
    неверный, неправильно, 错, 錯, 不对, 不正确, 間違い, 誤り"""
)
REJECTION = _compile(
    r"(?:(?:however|though),? )?"
    rf"(?:(?:this one|that one|this option|this|that|which|it)(?:'s)? )?(?:is )?"
    rf"(?:{_WRONG}|no|not(?: correct| right| it| this one| the answer)?)"
    r"(?: answer)?(?:(?! ?[a-z-])"
    r"|(?<!no)(?<!not)(?= (?:because|since|as)\b))|[❌✗✘]"
)
DENIAL = _compile(
    r"(?:,(?= (?:is|are|was)))? ?(?:\w++ (?:not|never)\b|\w+n't\b|cannot\b"
    rf"|(?:is|are|was|ist|sind|est|es|é|è) (?:all |both )?{_WRONG}|(?:选项|项)?[都均]?(?:是?错|不对|不正确))"
)
MORE_KEYS = _compile(r"(?:\)?(?:, ?| and |, and |和)\(?[a-z0-9](?![a-z0-9]))*+\)?")
NEGATIVE_KEY = _compile(rf"no|{_WRONG}")

# What stands around another option's key when a remark sets it aside, offers it, or uses it as a word.
SET_ASIDE = _compile(r"(?:\b(?:not|rather than|instead of|unlike|nicht|pas) (?:option )?\(?|不是|而非)$")
OFFERED = _compile(rf"(?:{_OR}|{_MAYBE}|\b(?:actually|also|be|partly)|[/&]) ?$")
JOINED = _compile(rf"(?:{_OR}|and\b|[/&])")
RUNS_ON = _compile(
    rf"[ -](?!{_OR}|(?:and|is|are|was|if|also|too|as|could|might|may|would|seems|for|in|on|because)\b)"
    r"[^\W\d_]"
)
# Speaks of an option as the mistake of others.
TRAP = _compile(
    r"\b(?:wrongly|mistakenly|incorrectly|erroneously|common (?:mistake|error|misconception)|distractors?|trap"
    r"|(?:some|many) (?:people|students)"
    r"|tempting|por error|erróneamente|à tort|fälschlich\w*|ошибочно)\b|误选|誤選|干扰项"
)
# Follows the key of an option that is only being explained away.
EXPLAINED = _compile(
    r"\)? (?:(?:is|are|would be) (?:too|only|merely)|describes|refers|confuses|ignores|omits|fails|lacks)\b"
)
# Stands before a letter that ends a sentence without being put forward: "rules out A", "see Annex C".
NOT_PUT_FORWARD = _compile(
    r"\b(?:rul\w+ out|eliminat\w+|exclud\w+|than|unlike|neither|nor|not|over|wrong|incorrect)\b[^,;.]{0,12}"
    r"(?:, \w){0,9},?(?: and| or)? ?\(?$|排除|(?:°"
    r"|\b(?:annex|appendix|exhibit|schedule|section|part|clause|figure|table"
    r"|vitamin|hepatitis|plan|type|group|class|grade|point|set|column|in|of|from|with|at|by) )\(?$"
)
SELF_REJECTION = _compile(r"^(?:upon|on|after) [\w -]{1,30}, (?:this|that)(?: is|'s) (?:wrong|incorrect)\b")
# Stands before or after another option's key, and keeps that option in the running.
RIVAL_BEFORE = _compile(
    rf"(?:(?:could|might|may) (?:also |well )?be|(?:^|[.,] )(?:{_OR}|{_MAYBE})(?: {_MAYBE})?(?: it is| it's)?"
    r"|(?:it|that) should (?:be|have been)|i meant?|(?:switch|chang)\w+ (?:it )?to"
    r"|应该是|應該是|改为|改成) ?(?:option )?\(?$"
)
RIVAL_AFTER = _compile(
    r"\)? (?:instead(?! of)|(?:is|seems|fits|would be) (?:actually |even )?(?:better|(?:a|the) better|more likely)"
    r"|(?:is|could|might|may) (?:also|equally) (?:be )?(?:correct|right|possible|valid|true))\b"
)
# Earlier in its sentence, makes a stated answer a supposition, a denial or someone else's.
UNASSERTED = _compile(
    rf"{_MAYBE}|{_OR}[ ,]*+$|(?:\bnot|\bnever|n't|\blike:?|不是|不)[ (]*+$|"
    r"\b(?:doubt|deny|unlikely|true|false|mean|believes?|says|argues?|assume|sure|case)(?: that)? $|"
    + _whole(
        """if, unless, whether, suppose, supposing, assuming, otherwise, either, alternatively, at first,
        initially, for example, e.g., format, example, say, said, claim, claims, think, thinks, thought, guess,
        might, si, wenn, falls, nëse, если, eğer, jika, nếu, إذا, अगर, यदि, 如果, 假设, 若, 否则, 有人, もし, 만약"""
    )
)

# Whatever its sentence supposed along the way, an answer after one of these is the writer's own.
CONCLUDES = _compile(r"(?:\b(?:so|therefore|thus|hence)|所以|因此|\blet(?: me|'s| us) think[\w ]*+)[ ,:]*+$")

# The supposition of a worked step, as in "If it falls freely, it takes 2 s and the answer is G".
PREMISE = _compile(r"^(?:if|assuming|supposing)\b[^,]*+, (?=.+ and $)")
# The label of a question's sub-part, before it is folded: a small letter, and then a sentence.
SUB_PART = re.compile(r"^[ *#]*+\(?([a-z])\)[* ]++(?=[^\W\da-z_]\S*+ +\S)", re.MULTILINE)

# The words of a reply that selects several options.
AND = _compile(
    r"[ )\]\"']*+(?:[,;&+] ?)?(?:"
    + _whole(
        """and, as well as, plus, und, et, y, e, en, og, och, dhe, ve, dan, và, и, та, και, और, 和, 与, 及, 以及,
        と, 와, 과, 및"""
    )
    + r"|و)?"
)
BOTH = _compile(r"(?:both|only)\b")
NONE = _compile(
    _any(
        """none, nothing, neither, no option, no options, keine, aucun, aucune, ninguna, ninguno, nenhuma, nessuna,
        asnjë, hiçbiri, ни один, 无, 都不是, 都不对, なし, 없음"""
    )
    + r"(?: of (?:the above|them|these|those|the (?:options|choices|answers)))?(?: appl(?:y|ies)| (?:is|are) correct)?"
)
ALL = _compile(r"all(?: of (?:the above|them|these|the options)| options)?(?: apply| are correct)?")
ARE_CORRECT = _compile(
    r" (?:only|appl(?:y|ies)|(?:is|are) (?:both |all )?(?:correct|right|true|the (?:correct )?answers?))"
)
TICK = _compile(r"(?:is )?(?:yes|true|correct|right|applies|selected)(?! ?[a-z?-])|[✅✔✓]")
NEGATION = _compile(rf"\b(?:not|no|never|cannot|except)\b|n't\b|{_WRONG}")
