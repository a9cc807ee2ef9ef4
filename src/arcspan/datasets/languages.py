"""The languages of Universal Dependencies 2.18: their codes, their names, and a treebank of each.

A name is spelt as in the names of the repositories.
"""

from __future__ import annotations

import re

_WITH_TRAIN_PART = """
    af_afribooms:Afrikaans ar_padt:Arabic as_aiw:Assamese be_hse:Belarusian bg_btb:Bulgarian
    bor_bdt:Bororo ca_ancora:Catalan ckb_mukri:Central_Kurdish cop_scriptorium:Coptic cs_cac:Czech
    cu_proiel:Old_Church_Slavonic cy_ccg:Welsh da_ddt:Danish de_gsd:German egy_pc:Egyptian
    el_gdt:Greek en_ewt:English es_ancora:Spanish et_edt:Estonian eu_bdt:Basque fa_perdt:Persian
    fi_tdt:Finnish fo_farpahc:Faroese fr_gsd:French frm_profiterole:Middle_French
    fro_profiterole:Old_French ga_idt:Irish gd_arcosg:Scottish_Gaelic gl_ctg:Galician
    got_proiel:Gothic grc_proiel:Ancient_Greek gv_cadhan:Manx hbo_ptnk:Ancient_Hebrew
    he_iahltwiki:Hebrew hi_hdtb:Hindi hr_set:Croatian ht_adolphe:Haitian_Creole hu_szeged:Hungarian
    hy_armtdp:Armenian hyw_armtdp:Western_Armenian id_gsd:Indonesian is_modern:Icelandic
    it_isdt:Italian ja_gsd:Japanese ka_glc:Georgian ko_gsd:Korean koi_uh:Komi_Permyak
    kpv_lattice:Komi_Zyrian ky_ktmu:Kyrgyz la_ittb:Latin lij_glt:Ligurian lt_alksnis:Lithuanian
    lv_lvtb:Latvian lzh_kyoto:Classical_Chinese mdf_jr:Moksha mr_cmupan:Marathi mt_mudt:Maltese
    myv_jr:Erzya naq_kdt:Khoekhoe nds_lsdc:Low_Saxon nl_alpino:Dutch nmf_suansu:Naga
    no_bokmaal:Norwegian oc_ttb:Occitan orv_torot:Old_East_Slavic ota_dudu:Ottoman_Turkish
    pa_cs:Punjabi pcm_nsc:Naija pl_pdb:Polish pro_corag:Old_Occitan pt_bosque:Portuguese
    qaf_arabizi:Maghrebi_Arabic_French qpm_philotis:Pomak qtd_sagt:Turkish_German
    qte_tect:Telugu_English ro_rrt:Romanian ru_syntagrus:Russian sa_vedic:Sanskrit
    say_autogramm:Zaar sd_isra:Sindhi sdh_garrusi:Southern_Kurdish sk_snk:Slovak sl_ssj:Slovenian
    sme_giella:North_Sami sms_giellagas:Skolt_Sami sq_staf:Albanian sr_set:Serbian
    sv_talbanken:Swedish ta_ttb:Tamil te_mtg:Telugu th_tud:Thai tr_boun:Turkish ug_udt:Uyghur
    uk_iu:Ukrainian ur_udtb:Urdu uz_uzudt:Uzbek vi_vtb:Vietnamese wo_wtb:Wolof wuu_shud:Shanghainese
    xcl_caval:Classical_Armenian yi_yitb:Yiddish yrl_complin:Nheengatu zh_gsd:Chinese zza_zsd:Zazaki
"""
# These have no train part, or only a sample.
_WITH_TEST_PART = """
    ab_abnc:Abkhaz abq_atb:Abaza aii_as:Assyrian ajp_madar:South_Levantine_Arabic akk_riao:Akkadian
    aln_gps:Gheg am_att:Amharic ang_cairo:Old_English apu_ufpa:Apurina aqz_tudet:Akuntsu
    arh_chibergis:Ika arr_tudet:Karo axm_armtdp:Middle_Armenian az_tuecl:Azerbaijani
    azz_itml:Highland_Puebla_Nahuatl bar_maibaam:Bavarian bej_autogramm:Beja bho_bhtb:Bhojpuri
    bm_crb:Bambara bn_bru:Bengali br_keb:Breton brh_kholum:Brahui bxr_bdt:Buryat ceb_gja:Cebuano
    ckt_hse:Chukchi cpg_tuecl:Cappadocian ctn_ctntb:Chintang eme_tudet:Teko eo_prago:Esperanto
    ess_sli:Yupik gn_oldtudet:Guarani gor_bungololombi:Gorontalo gsw_divital:Alemannic
    gu_gujtb:Gujarati gub_tudet:Guajajara gun_thomas:Mbya_Guarani gwi_tuecl:Gwichin
    gya_autogramm:Northwest_Gbaya ha_southernautogramm:Hausa hit_hittb:Hittite
    hsb_ufal:Upper_Sorbian jaa_jarawara:Madi jv_csui:Javanese kbc_unicamp:Kadiweu kfm_aha:Khunsari
    kk_ktb:Kazakh kmr_kurmanji:Northern_Kurdish krl_kkpp:Karelian lb_luxbank:Luxembourgish
    ltg_cairo:Latgalian mk_mtb:Macedonian ml_ufal:Malayalam mpu_tudet:Makurap myu_tudet:Munduruku
    nap_rb:Neapolitan ne_bk:Nepali nhi_mesotree:Western_Sierra_Puebla_Nahuatl nyq_aha:Nayini
    oge_glc:Old_Georgian olo_kkpp:Livvi or_odtb:Odia otk_clausal:Old_Turkish pad_tuecl:Paumari
    pay_chibergis:Pesh ps_sikaram:Pashto qfn_fame:Frisian_Dutch qhe_hiencs:Hindi_English
    qti_butr:Turkish_English quc_iu:Kiche ruc_rdt:Ruuli sab_chibergis:Bokota sah_yktdt:Yakut
    scn_stb:Sicilian sga_dipsgg:Old_Irish si_stb:Sinhala sjo_xdt:Xibe soj_aha:Soi
    ssp_lse:Spanish_Sign_Language swl_sslc:Swedish_Sign_Language tl_trg:Tagalog tn_popapolelo:Tswana
    tpn_tudet:Tupinamba tt_nmctt:Tatar urb_tudet:Kaapor vep_vwt:Veps wbp_ufal:Warlpiri
    xav_xdt:Xavante xnr_kdtb:Kangri xpg_kul:Phrygian xum_ikuvina:Umbrian yo_ytb:Yoruba
    yrk_tundra:Nenets yue_hk:Cantonese
"""
_UNRELEASED = {"fy": "Frisian"}
# UD's code, then those of ISO 639-2 (terminological and bibliographic) and others in common use.
_OTHER_CODES = """
    ab:abk af:afr am:amh ar:ara as:asm az:aze be:bel bg:bul bm:bam bn:ben br:bre ca:cat cs:ces:cze
    cu:chu cy:cym:wel da:dan de:deu:ger el:ell:gre en:eng eo:epo es:spa et:est eu:eus:baq fa:fas:per
    fi:fin fo:fao fr:fra:fre fy:fry ga:gle gd:gla gl:glg gn:grn gu:guj gv:glv ha:hau he:heb hi:hin
    hr:hrv ht:hat hu:hun hy:hye:arm id:ind is:isl:ice it:ita ja:jpn jv:jav ka:kat:geo kk:kaz ko:kor
    ky:kir la:lat lb:ltz lt:lit lv:lav mk:mkd:mac ml:mal mr:mar mt:mlt ne:nep nl:nld:dut
    no:nor:nb:nob oc:oci or:ori pa:pan pl:pol ps:pus pt:por ro:ron:rum ru:rus sa:san sd:snd si:sin
    sk:slk:slo sl:slv sq:sqi:alb sr:srp sv:swe ta:tam te:tel th:tha tl:tgl tn:tsn tr:tur tt:tat
    ug:uig uk:ukr ur:urd uz:uzb vi:vie wo:wol yi:yid yo:yor zh:zho:chi:cmn:zh_hans:zh_hant
"""


def _by_code(table: str) -> dict[str, tuple[str, str]]:
    pairs = (pair.partition(":") for pair in table.split())
    return {treebank.partition("_")[0]: (treebank, name) for treebank, _, name in pairs}


_ROWS = _by_code(_WITH_TRAIN_PART + _WITH_TEST_PART)
LANGUAGES = {code: name for code, (_, name) in _ROWS.items()} | _UNRELEASED
TREEBANKS = {code: treebank for code, (treebank, _) in _ROWS.items()}
WITH_TRAIN_PART = frozenset(_by_code(_WITH_TRAIN_PART))
_CODES = {
    **{name.lower(): code for code, name in LANGUAGES.items()},
    **{other: row.partition(":")[0] for row in _OTHER_CODES.split() for other in row.split(":")},
    **{code: code for code in LANGUAGES},
}


def language_code(name: str) -> str | None:
    """UD's code for a language's code or English name: `de` for `ger` and for `German`."""
    return _CODES.get(name.lower().replace(" ", "_").replace("-", "_"))


def language_name(code: str) -> str:
    return LANGUAGES[code].replace("_", " ")


def language_of_model(name: str) -> str | None:
    """The language that a model's name starts with, as `pt`, `en-fast` and `de_gsd` do."""
    first = name.partition("-")[0]
    code = first.partition("_")[0]
    return code if TREEBANKS.get(code) == first else language_code(name) or language_code(first)


def language_of_udpipe_model(name: str) -> str | None:
    """For `por`, or `portuguese-bosque-ud-2.15-241121` or `pt_bosque-ud-2.15-241121` cut short."""
    first = name.lower().partition("-")[0]
    if code := language_code(name):
        return code
    if code := language_code(first):  # after a code, as in `en-fats`, comes no treebank
        return code if first == LANGUAGES[code].lower() else None
    treebank = re.fullmatch(r"([a-z]{2,3})_[a-z]+", first)
    return treebank[1] if treebank and treebank[1] in LANGUAGES else None
