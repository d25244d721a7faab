"""Other words that a query may mean: short forms, loanwords, synonyms, near spellings, and a half-typed word's end."""

import re
from unicodedata import combining, normalize

from goldenfish.core.records.values import Value
from goldenfish.core.text.analyzer import analyze, analyze_query, stems
from goldenfish.search.catalog import Catalog
from goldenfish.search.ranking.wording import LONGEST_SIMPLE_WORD, is_everyday, script_of, term_weights, words_in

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
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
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


class Spelling(Value):
    """A word as it was typed, and the weights of the terms of another way to write it."""

    word: str
    weights: dict[str, float]


def known_spellings(text: str, catalog: Catalog) -> list[Spelling]:
    """Find the other spellings of a text's words that some record uses."""
    found = []
    for word in dict.fromkeys(word for word, _ in words_in(text)):
        for other in _other_spellings(word.lower()) or _compound_spellings(word):
            weights = {term: weight / len(other.split()) for term, weight in term_weights(other).items()}
            if all(catalog.frequencies(weights).values()):
                found.append(Spelling(word=word, weights=weights))
    return found


def synonyms_of(term: str) -> set[str]:
    groups = (stems(group.strip().split("/")) for group in _SYNONYMS.split(",") if term[:-1] in group)
    return {other for group in groups if term in group for other in group} - {term}


def _other_spellings(word: str) -> list[str]:
    """A plural, a final long vowel as in サーバー, or the British -ise for -ize, is the same word."""
    if ending := re.search(r"(?<=\w{3})[iy]([sz])(?:e[sdr]?|ing|ations?)$", word):
        return [word[: ending.start(1)] + ("z" if ending[1] == "s" else "s") + word[ending.end(1) :], *_in_group(word)]
    return _in_group(word)


def _in_group(word: str) -> list[str]:
    form = word if word in _GROUP_OF else word.removesuffix("s").removesuffix("ー")
    return [spelling for spelling in _GROUP_OF.get(form, ()) if spelling != form]


def _compound_spellings(word: str) -> list[str]:
    """Two loanwords are written as one: ビルドキャッシュ is "build cache"."""
    if script_of(word[0]) != "katakana" or len(word) <= LONGEST_SIMPLE_WORD:
        return []
    halves = (
        (_other_spellings(word[:at]), _other_spellings(word[at:])) for at in range(1, min(len(word), _LONGEST_LOANWORD))
    )
    return [f"{first[0]} {second[0]}" for first, second in halves if first and second]


def corrections_for(query: str, catalog: Catalog) -> dict[str, str]:
    """For each unknown word of a short query, find the commonest stored term that is one edit from it."""
    found = {}
    for word in _unknown_words(query, catalog)[:_MOST_CORRECTIONS]:
        counts = catalog.frequencies(term for term in stems(_one_edit_from(word)) if len(term) >= _SHORTEST - 1)
        best = max(sorted(counts), key=counts.__getitem__, default="")
        if counts.get(best):
            found[word] = best
    return found


def _unknown_words(query: str, catalog: Catalog) -> list[str]:
    """List the words of a query that no record holds, and that are plain enough to respell."""
    words = [word.strip("\"'`.,:;!?()[]") for word in query.lower().split(maxsplit=_MOST_WORDS)]
    if len(words) > _MOST_WORDS:
        return []
    searched = analyze_query(query)  # this leaves out the stop words
    known = {term for term, count in catalog.frequencies(searched).items() if count}
    shortest = _SAFE_LENGTH if known else _SHORTEST
    unknown = []
    for word in words:
        if word.isascii() and word.isalpha() and shortest <= len(word) <= _LONGEST:
            terms = analyze_query(word)
            if terms[0] in searched and known.isdisjoint(terms) and not is_everyday(terms[0]):
                unknown.append(word)
    return unknown


def _one_edit_from(word: str) -> set[str]:
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    dropped = {start + rest[1:] for start, rest in cuts}
    swapped = {start + rest[1:2] + rest[:1] + rest[2:] for start, rest in cuts}
    # People seldom get the first letter wrong.
    inserted = {start + letter + rest for start, rest in cuts[1:] for letter in _LETTERS}
    replaced = {start + letter + rest[1:] for start, rest in cuts[1:] for letter in _LETTERS}
    return dropped | swapped | inserted | replaced


def completed(text: str, catalog: Catalog) -> str:
    """Give a query whose last word is joined by the commoner words that it starts, or replaced if it is unknown."""
    start = _last_word(text)
    if len(start) < _SHORTEST_START:
        return text
    plain = "".join(letter for letter in normalize("NFKD", start.casefold()) if not combining(letter))
    counts = catalog.terms_starting(plain) or catalog.terms_starting(start.lower())
    as_typed = _frequency(analyze(start), catalog)
    terms = [term for term, count in counts.most_common(_MOST_COMPLETIONS) if count > as_typed]
    if as_typed:
        return " ".join([text, *map(_word_for, terms)])
    terms = terms or _stems_within(plain, catalog)
    return text.removesuffix(start) + " ".join(map(_word_for, terms)) if terms else text


def _last_word(text: str) -> str:
    """Give the letters and digits at the very end. Scripts that are written without spaces need no finishing."""
    start = len(text)
    while start and text[start - 1].isalnum() and text[start - 1] < "\u0e00":
        start -= 1
    return text[start:]


def _frequency(term: str, catalog: Catalog) -> int:
    return catalog.frequencies([term])[term]


def _stems_within(word: str, catalog: Catalog) -> list[str]:
    stems = [word[:-cut] for cut in range(1, _LONGEST_ENDING + 1) if len(word) - cut >= _SHORTEST_STEM]
    return [stem for stem in stems if _frequency(stem, catalog)][:1]


def _word_for(term: str) -> str:
    return next((term + ending for ending in _ENDINGS if analyze(term + ending) == term), term)
