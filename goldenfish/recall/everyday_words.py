"""English words that turn up in questions on any subject. That a store lacks one says little of what it knows."""

from goldenfish.text.analyzer import stems

# No word here names a topic that a project might be asked about, such as "cache", "deploy" or "password".
_WORDS = """
ability above absent accept accidentally according achieve across act actual add address adjust adopt advice affect
afterwards against ago agree ahead aim allow almost alone along already alright alter alternative although always among
amount annoying another answer anybody anymore anyone anyway anywhere apart appear apply approach appropriate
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
forward free frequently fresh full fully further general generally good got grab great grow guess half halfway hand
handle hang happy hard hear heavy hello help helper here hey hi hide high hit hold hope hour however huge hurt idea
ideal ignore immediately implement important impossible improve include incorrect increase indeed info information
initial inside instruction intend interesting introduce involve issue item job join keep kick kind lack large last late
lately later latest launch lead learn least leave left less lie likely little live locate location long look lose lot
love low lower main mainly maintain manage manner manually matter maximum maybe meant meanwhile meet mention middle mind
mine minimum minute miss mistake modify moment month morning mostly move multiple name near nearly necessary neither
never new newly next nice nobody none normal normally note nothing notice now nowadays number obtain obvious
occasionally occur odd offer ok okay old once onto open opposite option order ordinary original otherwise ought outside
overall part particular pass past pay people per perform perhaps permit person pick piece place plain plan play point
poor possible possibly prefer prepare present pretty prevent previous previously probably problem procedure proceed
produce proper properly provide purpose question quick quickest quickly quiet quit quite raise randomly rarely rather
reach read ready real realise realize reason receive recent recently recommend reduce refer refuse regarding regular
reject relate relevant rely remain remember remind remove repeat replace require resolve responsible rest result return
rid right roughly rule run safe safely save second seem select send sense separate seriously serve set settle several
shall share short show side silently similar simple simplest simply since single sit situation skip slow slowly small
solution solve somebody somehow someone sometimes somewhere soon sorry sort speak special specific specify spend spin
stand start stay step stick stop store straight strange stuck stuff succeed success suddenly suggest suitable supply
support suppose sure swap switch talk teammate ten thank therefore think third though three throughout throw till time
tiny today together tomorrow top total totally touch toward treat trouble true turn twice two typical typically typo
unable understand unexpected unless unlike update upon useful usual usually various versus via vs wait walk warn waste
watch week weird well whatever whenever whereas wherever whole wide win wish within wonder worry worse worst worth write
wrong year yes yesterday yet
"""
# A word and its stem start alike, so only the few words that start so need be stemmed.
_SHARED_START = 2


def is_everyday(term: str) -> bool:
    return term in stems(word for word in _WORDS.split() if word.startswith(term[:_SHARED_START]))
