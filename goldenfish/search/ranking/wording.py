"""The words of a question: how much each says about its topic, and what other words it may mean.

Those are short forms, loanwords, synonyms, near spellings, and the end of a half-typed word.
"""

from bisect import bisect_left
from itertools import product, takewhile
from math import sqrt
from string import ascii_lowercase
from unicodedata import combining, normalize

from goldenfish.core.text.analyzer import analyze, analyze_query, script_of, stems, words_in
from goldenfish.search.catalog import Catalog

# Japanese is indexed by characters and pairs of them. These weights keep a sentence's grammar from outweighing its
# topic, where a word in kanji, such as 設定, weighs 1.
_HIRAGANA = 0.15
ACROSS_SCRIPTS = 0.3
_KATAKANA_PAIR = 0.45
_KANJI_ALONE, _KANJI_IN_WORD = 0.6, 0.2
# Most words in kanji have two characters, so the middle pair of 環境変数 is a seam between words.
_SEAM = 0.4
_LONGEST_COMPOUND = 6
# A longer run of katakana is often two words.
LONGEST_SIMPLE_WORD = 5

# Words that frame a question, and could frame one on any topic.
_FRAMING = 0.5
_FRAMING_WORDS = frozenset(
    """
    able actually anything away ever get give go happen instead keep know let like look make may mean must need off
    often one only out over please put really say see something still take tell thing try under up use want way whether
    without work
    何 使 教 理由 方法 場合 必要 意味 原因 結局 全部
    """.split()  # noqa: SIM905
)

# Words that turn up in questions on any subject. That a store lacks one says little of what it knows.
# No word here names a topic that a project might be asked about, such as "cache", "deploy" or "password".
_WORDS = """
ability above absent accept accidentally according achieve across act actual add address adjust adopt advice affect
afterwards against ago agree ahead aim allow almost alone along already alright alter alternative although always among
amount annoying another answer anybody anymore anyone anyway anywhere apart appear append apply approach appropriate
approximately area around arrive aside ask assume attempt automatic automatically available avoid aware awful back bad
badly basic basically become begin behave behavior behaviour behind believe belong below benefit beside best better
beyond big bit blow bother bottom break brief bring broken bump bunch busy buy calculate call care careful carry case
catch cause certain chance change cheap check choice choose clean clear clearly close colleague combine come common
compare complain complete completely compute concern confirm confuse consider contain continue convenient correct
correctly cost count couple course cover coworker crash create current currently cut deal decide decision define
definitely delay depend describe detail determine die differ difference different difficult directly disable disappear
discuss ditch done doubt down drop due early easily easy effect either else elsewhere empty enable encounter end enough
ensure enter entire entirely equal especially even eventually every everybody everyone everything everywhere exact
exactly example except execute exist expect expensive explain extra face fact fail failure fair fall far fast favor
favour feel few figure fill final finally find fine finish first fit fix folks follow forbid force forever forget former
forward free frequently fresh full fully further general generally gone good got grab great grow guess half halfway hand
handle hang happy hard hear heavy hello help helper here hey hi hide high hit hold hope hour however huge hurt idea
ideal ignore immediately implement important impossible improve include incorrect increase indeed info information
initial inside instruction intend interesting introduce involve issue item job join keep kick kind lack lag large last
late lately later latest launch lead learn least leave left less lie likely little live locate location long look lose
lot love low lower main mainly maintain manage manner manually matter maximum maybe meant meanwhile meet mention mess
middle mind mine minimum minute miss mistake modify moment month morning mostly move multiple name nasty near nearly
necessary neither never new newly next nice nobody none normal normally note nothing notice now nowadays number obtain
obvious occasionally occur odd offer ok okay old once onto open opposite option order ordinary original otherwise ought
outside overall overlook part particular pass past pay people per perform perhaps permit person pick piece place plain
plan play point poor pop possible possibly prefer prepare present pretty prevent previous previously probably problem
procedure proceed produce proper properly provide purpose question quick quickest quickly quiet quit quite raise
randomly rarely rather reach read ready real realise realize reason receive recent recently recommend reduce refer
refuse regarding regular reject relate relevant rely remain remember remind remove repair repeat replace require resolve
responsible rest result return rework rid right roughly rule run safe safely save second seem select send sense separate
seriously serve set settle several shall share ship short show side silently similar simple simplest simply since single
sit situation skip slow slowly small solution solve somebody somehow someone sometimes somewhere soon sorry sort speak
special specific specify spend spin stand start stay step stick stop store straight strange stuck stuff succeed success
suddenly suggest suitable supply support suppose sure swap switch talk teammate tear ten thank therefore think third
though three throughout throw tidy till time tiny today together tomorrow top total totally touch toward treat trouble
true try turn tweak twice two typical typically typo unable understand undo unexpected unless unlike update upon useful
usual usually vanish various versus via vs wait walk warn waste watch week weird well whatever whenever whereas wherever
whole wide win wipe wish within wonder worry worse worst worth wreck write wrong year yes yesterday yet
""".split()  # noqa: SIM905
_WORDS.sort()
_JAPANESE_WORDS = frozenset(
    """
    一応 一度 一旦 一番 一緒 一部 上手 下手 不便 不明 不要 中身 予定 事前 今回 今度 今後 今日 仕方 仕組 以前 以外
    以降 何個 何分 何回 何度 何故 何日 何時 何秒 作成 作業 使用 便利 候補 先月 先週 全体 全然 全部 具体 内容 出来
    利点 利用 削除 前回 勝手 去年 可能 名前 各自 同時 問題 回避 基本 場所 変更 多分 大丈夫 大事 大体 失敗 存在 安全
    完了 定期 実施 実際 対処 対応 対策 導入 工夫 当時 役割 必須 急遽 意図 感想 手伝 手元 手動 手軽 手間 手順 採用
    推奨 教示 方針 明日 昨日 時々 時間 普段 普通 最低 最初 最大 最小 最後 最新 最近 期限 本当 来週 検討 概要 様子
    欠点 正直 毎回 毎日 決定 注意 準備 無理 無視 状況 現在 現状 用意 由来 直接 相談 確認 禁止 程度 突然 簡単 素早
    経緯 結果 結構 絶対 背景 自分 自動 自由 見直 見送 解決 詳細 説明 調査 質問 途中 追加 通常 適切 選択 重要 間違
    面倒 駄目
    アイデア イマイチ オススメ ケース コツ タイミング ダメ チェック デメリット ハマ バージョンアップ ポイント ミス
    メリット ルール
    """.split()  # noqa: SIM905
)
# A word and its stem start alike, so only the few words that start so need be stemmed.
_SHARED_START = 2

# Replies such as "yes, do 1 and 3", which steer a conversation and ask about nothing.
_REPLIES = frozenset(
    """
    ahead alright anyway continue cool done fine good great hello hey hi lgtm nice nope now ok okay perfect please
    proceed sounds sure thank thanks yeah yep yes
    了解 承知 大丈夫 願 続 進
    """.split()  # noqa: SIM905
)
# These point at something that was said before. Alone, each may be a keyword.
_POINTERS = frozenset(
    """
    first second third last next option rest two three fix change retry skip stop undo wait right
    番 番目 次 両方 残 直 修正
    """.split()  # noqa: SIM905
)
_LONGEST_ITEM_NUMBER = 2

# What a question asks for: work if it starts or ends as a request does, and else the first intent that has a phrase
# in it. An apostrophe is read as a space.
_REQUESTS = (
    *("please ", "let s ", "lets ", "can you ", "could you ", "would you "),
    *("i d like you ", "i want you ", "i need you "),
)
_JAPANESE_REQUESTS = ("て。", "てください。")
_INTENTS = {
    "said": (
        *map(" ".join, product(("user", "i", "we"), ("say", "said", "tell", "told", "ask", "asked"))),
        *("agent told", "was told", "were told"),
        *map("".join, product(("ユーザ", "ユーザー"), "がはの", ("言", "指示", "依頼"))),
    ),
    "how": (
        *("how do", "how to", "how can", "how should", "can i", "what do i", "where", "steps"),
        *("方法", "手順", "には", "どうやって"),
    ),
    "why": (
        *("why", "how come", "how was", "cause", "reason", "wrong", "what was", "what fixed", "anyone", "did we"),
        *("happened", "なぜ", "何故", "なんで", "どうして", "理由", "原因", "経緯"),
    ),
}
_QUESTION_WORDS = ("how", "what", "when", "where", "which", "who", "is", "are", "does", "do", "can", "should")
# These tell a sentence from a row of keywords.
_GRAMMAR_WORDS = {"a", "an", "the", "this", "that", "these", "our", "my", "it", "to"}
_SHORTEST_ORDER = 5

# Each group is one word: cut short, as initials, or in katakana.
_GROUPS = """
account/アカウント, agent/エージェント, alert/アラート, application/app/アプリ, architecture/アーキテクチャ,
argument/arg, authentication/auth, backend/バックエンド, backup/バックアップ, batch/バッチ, branch/ブランチ,
breakpoint/ブレークポイント, browser/ブラウザ, bug/バグ, build/ビルド, cache/キャッシュ, certificate/cert,
check/チェック, class/クラス, client/クライアント, clone/クローン, cluster/クラスタ, column/カラム, command line/cli,
command/コマンド, comment/コメント, commit/コミット, compile/コンパイル, component/コンポーネント,
configuration/config/コンフィグ, conflict/コンフリクト, container/コンテナ, continuous integration/ci,
cookie/クッキー, coverage/カバレッジ, dashboard/ダッシュボード, database/db/データベース, debug/デバッグ,
default/デフォルト, dependency/deps, deploy/デプロイ, development/dev, directory/dir/ディレクトリ, docker/ドッカー,
documentation/docs/ドキュメント, domain/ドメイン, download/ダウンロード, drag/ドラッグ, endpoint/エンドポイント,
environment/env, error/エラー, event/イベント, export/エクスポート, file/ファイル, filter/フィルタ, flag/フラグ,
folder/フォルダ, format/フォーマット, framework/フレームワーク, frontend/フロントエンド, handler/ハンドラ,
hash/ハッシュ, header/ヘッダ, hook/フック, image/イメージ, import/インポート, index/インデックス, information/info,
install/インストール, issue/イシュー, javascript/js, job/ジョブ, key/キー, kubernetes/k8s, label/ラベル,
layout/レイアウト, library/lib/ライブラリ, license/ライセンス, lint/リント, local/ローカル, lock/ロック, log/ログ,
login/ログイン, maximum/max, memory/メモリ, merge/マージ, message/メッセージ, migration/マイグレーション, minimum/min,
mobile/モバイル/スマホ/スマートフォン, mock/モック, modal/モーダル, model/モデル, module/モジュール,
network/ネットワーク, option/オプション, package/pkg/パッケージ, parameter/param/パラメータ, password/パスワード,
patch/パッチ, path/パス, pipeline/パイプライン, plugin/プラグイン, port/ポート, postgresql/postgres, process/プロセス,
production/prod, project/プロジェクト, prompt/プロンプト, proxy/プロキシ, pull request/pr/プルリクエスト/プルリク,
pull/プル, push/プッシュ, query/クエリ, queue/キュー, rebase/リベース, refactoring/リファクタリング,
release candidate/rc, release/リリース, repository/repo/リポジトリ, request/リクエスト, reset/リセット,
response/レスポンス, retry/リトライ, review/レビュー, role/ロール, rollback/ロールバック, schedule/スケジュール,
schema/スキーマ, script/スクリプト, secret/シークレット, security/セキュリティ, seed/シード, server/サーバ,
service/サービス, session/セッション, setup/セットアップ, shell/シェル, skip/スキップ, snapshot/スナップショット,
specification/spec, staging/ステージング, status/ステータス, storage/ストレージ, synchronize/sync, table/テーブル,
tag/タグ, task/タスク, template/テンプレート, temporary/temp/tmp, terminal/ターミナル, test/テスト, thread/スレッド,
timeout/タイムアウト, timezone/タイムゾーン, token/トークン, trace/トレース, transaction/トランザクション,
typescript/ts, update/アップデート, upload/アップロード, user/ユーザ, validation/バリデーション, variable/var,
version/バージョン, vulnerability/vuln, worker/ワーカ, workflow/ワークフロー, worktree/ワークツリー
"""
_GROUP_OF = {
    spelling: group for group in (each.strip().split("/") for each in _GROUPS.split(",")) for spelling in group
}
_LONGEST_LOANWORD = 12
_SHORTEST_BEFORE_ISE, _AFTER_ISE = 3, ("e", "es", "ed", "er", "ing", "ation", "ations")
# The words of a group often stand for each other, but not always, so they find no record by themselves.
_SYNONYMS = """
add/create/introduce/insert, remove/delete/drop/erase/wipe/purge/discard/clear, change/modify/edit/alter/update,
replace/switch/swap/migrate, rewrite/refactor/rework/redesign, revert/undo/rollback, restore/recover,
fix/repair/resolve/solve, error/failure/exception/crash, bug/issue/problem/defect, cause/reason, break/fail/crash/die,
disable/off/deactivate, enable/activate, start/launch/boot/startup/spawn, stop/kill/terminate/halt/shutdown,
exit/quit/close, finish/complete/done, run/execute/invoke, install/setup, build/compile, release/ship/publish/deploy,
upload/push/send, download/fetch/pull, save/store/persist/write, load/read, show/display/print/render/view,
hide/hidden/invisible, find/search/locate/detect, check/verify/validate, choose/pick/select/decide,
merge/combine/consolidate/join, split/separate/divide, copy/duplicate/clone, move/rename/relocate, keep/retain/preserve,
overwrite/clobber/wipe, allow/permit, refuse/reject/deny/block/forbid, skip/ignore/exclude/omit/bypass,
limit/cap/maximum/quota, wait/block/await, slow/lag/delay/latency/performance, fast/quick/speed/performance,
hang/stuck/freeze/stall, flaky/intermittent/unstable, missing/disappear/vanish/lost/absent, big/large/huge/size,
small/tiny, cheap/cost/price/expensive, old/legacy/stale/outdated/obsolete, new/fresh,
parallel/concurrent/concurrency/simultaneous, order/sequence/sort, pin/lock/freeze, upgrade/bump/update,
setting/option/config/configuration/preference, flag/option/argument/parameter, folder/directory, task/job/ticket,
library/package/dependency/module, function/method, field/column/property/attribute, summary/overview/summarize,
log/logging/trace, verbose/debug, warning/alert/notification, telemetry/analytics/tracking/metrics,
credential/secret/token/password, login/signin/authentication/auth, permission/access/authorization/privilege,
ui/frontend/interface/browser/web, server/backend, button/control, dialog/modal/popup, page/screen/view,
image/picture/screenshot, link/url, machine/host/computer, llm/ai/model, binary/executable, test/spec, mock/stub/fake,
lint/linter, format/formatter, rule/convention/guideline/policy, doc/documentation/guide/readme, example/sample,
retry/repeat, expire/timeout/ttl/expiry, schedule/cron/periodic, clean/cleanup/prune, score/grade/rating,
calculate/compute/formula, id/identifier, email/mail, phone/mobile, user/customer/account, message/text, result/output,
empty/blank, wrong/incorrect/invalid, require/need/prerequisite/mandatory, automatic/auto/automatically, temporary/temp,
hash/sha/checksum
"""

# A word that no memory holds may be one slip away from a word that some do.
# A longer query is pasted text, not typed. Each correction looks up some hundreds of spellings.
_MOST_WORDS = 16
_MOST_CORRECTIONS = 3
# Short words are one slip from too many others (login, logic), so they are respelled only when nothing else matches.
_SAFE_LENGTH, _SHORTEST, _LONGEST = 6, 5, 24

# Finishing a word that is still being typed, from the terms that records hold.
_SHORTEST_START = 2
_MOST_COMPLETIONS = 3
# A word that is nearly whole has passed the end of its term: "migrati" is on its way to the term "migrat".
_LONGEST_ENDING, _SHORTEST_STEM = 4, 4
# A term is not always its own term ("releas" gives "relea"), but it is that of itself with one of these.
_ENDINGS = ("", "e", "ed", "ing")


def intent_of(line: str) -> str:
    """Tell whether a line asks `how` a thing is done, `why` it is so, what the user `said`, or for some `work`."""
    line = line.lower().strip()
    spaced = "".join(each if each.isalnum() or each == "_" else " " for each in line).split()
    spoken = f" {' '.join(spaced)} "
    if spoken.startswith(_REQUESTS, 1) or any(ending in f"{line}。" for ending in _JAPANESE_REQUESTS):
        return "work"
    for intent, phrases in _INTENTS.items():
        has_phrase = any(f" {phrase} " in spoken if phrase.isascii() else phrase in line for phrase in phrases)
        if has_phrase and not (intent == "how" and line.startswith("why")):
            return intent
    words = line.split()
    is_sentence = len(words) >= _SHORTEST_ORDER and not _GRAMMAR_WORDS.isdisjoint(words)
    is_asked = "?" in line or any(clause.strip().partition(" ")[0] in _QUESTION_WORDS for clause in line.split(","))
    return "work" if is_sentence and not is_asked else ""


def term_weights(line: str) -> dict[str, float]:
    """Weigh a line's terms by their form alone. An ordinary word weighs 1."""
    weights: dict[str, float] = {}
    for word, script in words_in(line):
        factor = _FRAMING if is_framing(word) else 1
        for term, weight in _weighed(word, script).items():
            weights[term] = max(factor * weight, weights.get(term, 0.0))
    return weights


def is_grammar(term: str) -> bool:
    """Tell whether a term has hiragana in it, or straddles two words of Japanese."""
    if term.isascii():
        return False
    scripts = set(map(script_of, term))
    return "hiragana" in scripts or len(scripts) > 1


def is_framing(word: str) -> bool:
    return word.lower() in _FRAMING_WORDS or analyze(word) in _FRAMING_WORDS


def _weighed(word: str, script: str) -> dict[str, float]:
    terms = analyze_query(word)
    if script in ("hiragana", "katakana"):
        return dict.fromkeys(terms, _HIRAGANA if script == "hiragana" else _KATAKANA_PAIR)
    if script != "kanji":
        # An identifier is sought whole and in parts, and must not count as several words for that.
        return {term: 1 / sqrt(len(terms)) for term in terms} if script == "spaced" else {}
    weights = dict.fromkeys(word, _KANJI_ALONE if len(word) == 1 else _KANJI_IN_WORD)
    for at in range(len(word) - 1):
        is_seam = at % 2 == 1 and len(word) <= _LONGEST_COMPOUND
        weights[word[at : at + 2]] = _SEAM if is_seam else 1
    return weights


def is_everyday(term: str) -> bool:
    if not term.isascii():  # one more kanji after such a word is an ending, as in 自動的, or the stem of a verb
        return term in _JAPANESE_WORDS or term[:-1] in _JAPANESE_WORDS
    # The stemmer leaves a comparative, such as "cheaper", as it is.
    forms = (term, term.removesuffix("er"), term.removesuffix("est"))
    start = term[:_SHARED_START]
    return not stems(_WORDS[bisect_left(_WORDS, start) : bisect_left(_WORDS, f"{start}~")]).isdisjoint(forms)


def is_small_talk(text: str) -> bool:
    """Tell whether a text has no word that could be its topic. A question always has one, and so has a keyword."""
    if text.rstrip().endswith(("?", "？")):
        return False
    words = list(words_in(text))
    if len(words) == 1:
        return words[0][0].lower() in _REPLIES
    return bool(words) and all(_is_empty(word, script, place) for place, (word, script) in enumerate(words))


def _is_empty(word: str, script: str, place: int) -> bool:
    lower = word.lower().replace("’", "'").partition("'")[0]
    # A query keeps its stop words only where it has nothing else, so the word is asked about beside another.
    if script == "hiragana" or lower in _REPLIES or analyze_query(f"{lower} 0") == ["0"]:
        return True
    if word.isdecimal():
        return len(word) <= _LONGEST_ITEM_NUMBER
    is_name = place > 0 and word[0].isupper()  # such as Go or Make
    return not is_name and (lower in _POINTERS or is_framing(lower))


def known_spellings(text: str, catalog: Catalog) -> list[tuple[str, dict[str, float]]]:
    """Find the other spellings that some record uses: each word as it was typed, with the weights of their terms."""
    found = []
    for word in dict.fromkeys(word for word, _ in words_in(text)):
        for other in _other_spellings(word.lower()) or _compound_spellings(word):
            weights = {term: weight / len(other.split()) for term, weight in term_weights(other).items()}
            if all(catalog.frequencies(weights).values()):
                found.append((word, weights))
    return found


def synonyms_of(term: str) -> set[str]:
    groups = (stems(group.strip().split("/")) for group in _SYNONYMS.split(",") if term[:-1] in group)
    return {other for group in groups if term in group for other in group} - {term}


def _other_spellings(word: str) -> list[str]:
    """A plural, a final long vowel as in サーバー, or the British -ise for -ize, is the same word."""
    form = word if word in _GROUP_OF else word.removesuffix("s").removesuffix("ー")
    others = [spelling for spelling in _GROUP_OF.get(form, ()) if spelling != form]
    for ours, theirs in (("is", "iz"), ("iz", "is"), ("ys", "yz"), ("yz", "ys")):
        stem, _, ending = word.rpartition(ours)
        if len(stem) >= _SHORTEST_BEFORE_ISE and ending in _AFTER_ISE:
            return [stem + theirs + ending, *others]
    return others


def _compound_spellings(word: str) -> list[str]:
    """Two loanwords are written as one: ビルドキャッシュ is "build cache"."""
    if script_of(word[0]) != "katakana" or len(word) <= LONGEST_SIMPLE_WORD:
        return []
    halves = (
        (_other_spellings(word[:at]), _other_spellings(word[at:])) for at in range(1, min(len(word), _LONGEST_LOANWORD))
    )
    return [f"{first[0]} {second[0]}" for first, second in halves if first and second]


def corrections_for(text: str, unknown: list[str], frequencies: dict[str, int], catalog: Catalog) -> dict[str, str]:
    """For the `unknown` words of a short query, find the commonest stored term that is one edit from each."""
    typed = [word.strip("\"'`.,:;!?()[]") for word in text.split(maxsplit=_MOST_WORDS)]
    shortest = _SAFE_LENGTH if any(frequencies.values()) else _SHORTEST
    plain = [word for word in unknown if word in typed and word.isascii() and word.isalpha()]
    words = [word.lower() for word in plain if shortest <= len(word) <= _LONGEST and len(typed) <= _MOST_WORDS]
    found = {}
    for word in words[:_MOST_CORRECTIONS]:
        counts = catalog.frequencies(term for term in stems(_one_edit_from(word)) if len(term) >= _SHORTEST - 1)
        if any(counts.values()):
            found[word] = max(sorted(counts), key=counts.__getitem__)
    return found


def _one_edit_from(word: str) -> set[str]:
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    dropped = {start + rest[1:] for start, rest in cuts}
    swapped = {start + rest[1:2] + rest[:1] + rest[2:] for start, rest in cuts}
    # People seldom get the first letter wrong.
    inserted = {start + letter + rest for start, rest in cuts[1:] for letter in ascii_lowercase}
    replaced = {start + letter + rest[1:] for start, rest in cuts[1:] for letter in ascii_lowercase}
    return dropped | swapped | inserted | replaced


def completed(text: str, catalog: Catalog) -> str:
    """Give a query whose last word is joined by the commoner words that it starts, or replaced if it is unknown."""
    # Scripts that are written without spaces need no finishing.
    start = "".join(takewhile(lambda each: script_of(each) == "spaced", reversed(text)))[::-1]
    if len(start) < _SHORTEST_START:
        return text
    plain = "".join(letter for letter in normalize("NFKD", start.casefold()) if not combining(letter))
    counts = catalog.terms_starting(plain) or catalog.terms_starting(start.lower())
    [as_typed] = catalog.frequencies([analyze(start)]).values()
    terms = [term for term, count in counts.most_common(_MOST_COMPLETIONS) if count > as_typed]
    if as_typed:
        return " ".join([text, *map(_word_for, terms)])
    within = (plain[:-cut] for cut in range(1, _LONGEST_ENDING + 1) if len(plain) - cut >= _SHORTEST_STEM)
    terms = terms or [stem for stem, count in catalog.frequencies(within).items() if count][:1]
    return text.removesuffix(start) + " ".join(map(_word_for, terms)) if terms else text


def _word_for(term: str) -> str:
    return next((term + ending for ending in _ENDINGS if analyze(term + ending) == term), term)
