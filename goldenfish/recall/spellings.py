"""Other ways in which developers write the same word: cut short, as initials, or in katakana."""

from goldenfish.catalog.catalog import Catalog
from goldenfish.recall.wording import term_weights, words_in
from goldenfish.records.values import Value

# Each group is one word. Words that merely mean much the same are left to hybrid recall.
_GROUPS = """
application/app/アプリ, argument/arg, authentication/auth, certificate/cert, configuration/config/コンフィグ,
database/db/データベース, dependency/deps, development/dev, directory/dir/ディレクトリ, documentation/docs/ドキュメント,
environment/env, information/info, javascript/js, kubernetes/k8s, library/lib/ライブラリ, maximum/max, minimum/min,
package/pkg/パッケージ, parameter/param/パラメータ, postgresql/postgres, production/prod, pull request/pr/プルリクエスト/プルリク,
release candidate/rc, repository/repo/リポジトリ, specification/spec, synchronize/sync, temporary/temp/tmp, typescript/ts,
variable/var, vulnerability/vuln, command line/cli, continuous integration/ci,
account/アカウント, agent/エージェント, alert/アラート, architecture/アーキテクチャ, backend/バックエンド, backup/バックアップ,
batch/バッチ, branch/ブランチ, breakpoint/ブレークポイント, browser/ブラウザ, bug/バグ, build/ビルド, cache/キャッシュ,
check/チェック, class/クラス, client/クライアント, clone/クローン, cluster/クラスタ, column/カラム, command/コマンド,
comment/コメント, commit/コミット, compile/コンパイル, component/コンポーネント, conflict/コンフリクト, container/コンテナ,
cookie/クッキー, coverage/カバレッジ, dashboard/ダッシュボード, debug/デバッグ, default/デフォルト, deploy/デプロイ,
docker/ドッカー, domain/ドメイン, download/ダウンロード, drag/ドラッグ, endpoint/エンドポイント, error/エラー, event/イベント,
export/エクスポート, file/ファイル, filter/フィルタ, flag/フラグ, folder/フォルダ, format/フォーマット, framework/フレームワーク,
frontend/フロントエンド, handler/ハンドラ, hash/ハッシュ, header/ヘッダ, hook/フック, image/イメージ, import/インポート,
index/インデックス, install/インストール, issue/イシュー, job/ジョブ, key/キー, label/ラベル, layout/レイアウト, license/ライセンス,
lint/リント, local/ローカル, lock/ロック, log/ログ, login/ログイン, memory/メモリ, merge/マージ, message/メッセージ,
migration/マイグレーション, mobile/モバイル/スマホ/スマートフォン, mock/モック, modal/モーダル, model/モデル, module/モジュール,
network/ネットワーク, option/オプション, password/パスワード, patch/パッチ, path/パス, pipeline/パイプライン, plugin/プラグイン,
port/ポート, process/プロセス, project/プロジェクト, prompt/プロンプト, proxy/プロキシ, pull/プル, push/プッシュ, query/クエリ,
queue/キュー, rebase/リベース, refactoring/リファクタリング, release/リリース, request/リクエスト, reset/リセット,
response/レスポンス, retry/リトライ, review/レビュー, role/ロール, rollback/ロールバック, schedule/スケジュール, schema/スキーマ,
script/スクリプト, secret/シークレット, security/セキュリティ, seed/シード, server/サーバ, service/サービス, session/セッション,
setup/セットアップ, shell/シェル, skip/スキップ, snapshot/スナップショット, staging/ステージング, status/ステータス,
storage/ストレージ, table/テーブル, tag/タグ, task/タスク, template/テンプレート, terminal/ターミナル, test/テスト,
thread/スレッド, timeout/タイムアウト, timezone/タイムゾーン, token/トークン, trace/トレース, transaction/トランザクション,
update/アップデート, upload/アップロード, user/ユーザ, validation/バリデーション, version/バージョン, worker/ワーカ,
workflow/ワークフロー, worktree/ワークツリー
"""
_GROUP_OF = {
    spelling: group for group in (each.strip().split("/") for each in _GROUPS.split(",")) for spelling in group
}


class Spelling(Value):
    """A word as it was typed, and the weights of the terms of another way to write it."""

    word: str
    weights: dict[str, float]


def known_spellings(text: str, catalog: Catalog) -> list[Spelling]:
    """Find the other spellings of a text's words that some record uses."""
    found = []
    for word in dict.fromkeys(word for word, _ in words_in(text)):
        for other in _other_spellings(word.lower()):
            weights = {term: weight / len(other.split()) for term, weight in term_weights(other).items()}
            if all(catalog.frequencies(weights).values()):
                found.append(Spelling(word=word, weights=weights))
    return found


def _other_spellings(word: str) -> list[str]:
    """A plural, or a final long vowel as in サーバー, is the same word."""
    form = word if word in _GROUP_OF else word.removesuffix("s").removesuffix("ー")
    return [spelling for spelling in _GROUP_OF.get(form, ()) if spelling != form]
