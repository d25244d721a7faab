"""Other ways in which developers write the same word: cut short, as initials, or in katakana."""

from goldenfish.catalog.catalog import Catalog
from goldenfish.recall.wording import LONGEST_SIMPLE_WORD, script_of, term_weights, words_in
from goldenfish.records.values import Value

# Each group is one word. Words that merely mean much the same are left to hybrid recall.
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


def _other_spellings(word: str) -> list[str]:
    """A plural, or a final long vowel as in サーバー, is the same word."""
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
