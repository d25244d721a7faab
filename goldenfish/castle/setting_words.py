"""The English and Japanese words by which `settings` tells a value from a name."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ARTICLES = _set("the our")
COPULAS = _set("is are be equals は が")
SIGNS = _set(": =")
# A number after one of these, however far, is what the sentence gives.
GIVING = COPULAS | _set(
    """
    use uses run runs listen listens has have need needs require requires keep keeps hold holds retry
    retries wait waits expire expires cost costs start starts target targets serve serves take takes set
    limit limits cap pin pinned default defaults must should を
    """
)
# A number straight after one of these says which thing is meant.
NUMBERED_THINGS = _set(
    """
    # number issue issues pr bug ticket task story adr rfc cve commit build job run step stage phase part
    chapter section page line row column item entry record fact note rule case test example option table
    figure level tier worker host node server machine shard partition replica instance cluster user customer
    tenant team room floor module service sprint migration
    error code status 第 手順 ステップ ワーカー ホスト ノード サーバー サーバ
    チケット 課題 エラー
    """
)
# These report what happened once, or name one of several things that are all true.
NOT_A_SETTING = _set(
    """
    was were had did took ran got saw fixed failed passed closed merged released shipped added removed
    deployed measured finished completed returned reached bumped upgraded changed today yesterday also
    another too see support supports supported allow allows accept accepts include includes contain contains
    expose exposes open opens return returns affects mentions
    compatible tested example 対応 サポート 許可 開放 参照 も 含
    例
    """
)
JAPANESE_PAST_OR_DENIAL = ("た", "ない", "ません")
JAPANESE_ENDINGS = _set("です だ である とする にする とします にします")

# Things of which there is one at a time, so that "the branch is main" excludes any other name.
ATTRIBUTES = _set(
    """
    port size limit timeout version branch level mode format region zone timezone language locale encoding
    name database engine manager runtime framework owner maintainer provider backend license licence url
    path directory folder prefix currency model algorithm driver shell editor formatter linter runner host
    hostname domain default ポート サイズ バージョン ブランチ レベル モード 形式
    フォーマット リージョン タイムゾーン 言語 文字コード コード 名 データベース db マネージャ
    マネージャー フレームワーク 担当 担当者 ライセンス パス 通貨 モデル
    """
)
# An attribute may end a longer name, as in log_level and デフォルトブランチ.
ATTRIBUTE_ENDINGS = tuple(f"_{word}" if word.isascii() else word for word in ATTRIBUTES)
# "The database is slow" and "the database is encrypted" describe it, and leave open which one it is.
QUALITIES = _set(
    """
    slow fast big small large huge tiny old new good bad fine ready down up full empty busy idle free public
    private local remote internal external safe secure stable flaky broken simple complex long short
    optional mandatory unique important critical legacy read-only readonly open clean dirty green red low
    high strict required temporary permanent 必須 任意 重要 高速 低速
    不安定 安定 共有 公開 非公開 暗号化 保護 読み取り専用 固定 不要
    """
)
DESCRIBING_ENDINGS = ("ed", "ing", "able", "ible", "ive", "ful", "less", "ous", "ent", "ant", "ical", "ly", "only")

# A web server has both ports at once.
WEB_PORTS = _set("80 443")
SWITCH_STATES = {
    **dict.fromkeys(("true", "on", "enabled", "有効", "オン"), "on"),
    **dict.fromkeys(("false", "off", "disabled", "無効", "オフ"), "off"),
}
_DAYS = ("monday 月", "tuesday 火", "wednesday 水", "thursday 木", "friday 金", "saturday 土", "sunday 日")
DAYS = {
    spelling: day for day, sign in map(str.split, _DAYS) for spelling in (day, f"{day}s", f"{sign}曜", f"{sign}曜日")
}

SECONDS = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒", "秒間"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes", "分", "分間"), 60),
    **dict.fromkeys(("h", "hour", "hours", "時間"), 3600),
    **dict.fromkeys(("d", "day", "days", "日", "日間"), 86400),
    **dict.fromkeys(("week", "weeks", "週間"), 604800),
}
UNITS = frozenset(SECONDS) | _set(
    "% percent times month months year years kb mb gb tb kib mib gib bytes px am pm 回 件"
)
