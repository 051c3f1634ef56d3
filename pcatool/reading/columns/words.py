"""The words that reading knows, in English, German, French, Spanish and Chinese.

They are written as `words_of` gives them: in lower case, and without accents.
"""

from __future__ import annotations

import re
import unicodedata

_TABLE = {
    # At either end of a name: CustomerID, code_postal.
    "key": """id uid uuid guid identifier code fips zip zipcode postcode geoid isbn sku rownames
        ean upc gtin
        rowname pmid entrez entrezid taxid naics cusip permno gvkey seqn idno idnum zcta
        statefp statefip countyfp tractce sumlev
        kennziffer kennung schlussel schluessel plz blz ags postleitzahl
        identifiant codgeo insee siren siret matricule
        codigo codpostal identificador clave cve folio dni
        编号 序号 代码 编码 学号 工号 账号 邮编 代号 号码""",
    # After a thing, or alone if all differ: Serial No., index.
    "number": "no nr num number index idx key nummer numero nro 号",
    # After a word for number, where the plural would make a count: Numéro de commande.
    "numbered": """client commande facture compte dossier echantillon serie lot patient
        cliente pedido factura cuenta expediente muestra lote paciente""",
    # Alone, or before a word for number.
    "thing": """subject subj patient participant respondent individual person student sample nr
        specimen observation record row serial ticket batch name postal
        replicate station site plot fold county country province municipality department dept
        store firm gene otu chromosome chr chrom
        proband probe lfd kunde filiale kreis gemeinde bundesland
        sujet individu echantillon commune departement sujeto paciente muestra estacion
        municipio provincia entidad comuna departamento 样本 样品 批次""",
    # These are also counted or measured, so their values must look like a numbering.
    "maybe_thing": """case obs item unit run trial block rep lot set session visit wave round
        animal mouse rat cow dog litter herd plant tree family household hh child pupil teacher
        school hospital clinic center centre company customer client user employee worker player
        team judge rater panelist assessor operator machine order product plate well parcel
        city town village island state region division zone location sector industry occupation
        race ethnicity religion species variety genotype treatment trt treat condition method
        status stratum strata psu season period cohort channel pair series episode game study
        account invoice phone telephone sl sr s roll flight model experiment expt""",
    # Alone, or last in the name of a column with few values: cover_type, Police District.
    "kind": """class classification group grp type category label cluster cultivar
        tract ward district precinct klasse gruppe typ kategorie bezirk classe groupe categorie
        clase grupo tipo categoria distrito 类别 分类 类型 组别 分组 标签 班级""",
    "sex": "sex gender geschlecht sexe sexo genero 性别",
    # Kinds if they have few values, and otherwise what is predicted.
    "outcome": "target outcome diagnosis",
    "year": "year yr yyyy jahr annee annees ano anio anyo anno 年 年份 年度",
    # Years, if that is what their values are.
    "era": """years time period season cohort birth born built founded yob fy an created epoch unix
        died start end release released established opened vintage edition jaar rok vuosi
        zeit periode periodo temps tiempo ejercicio exercice 时间""",
    "date": """date timestamp datetime yyyymmdd yyyymm yearmonth
        datum zeitstempel stichtag horodatage fecha 日期 年月 时间戳""",
    "calendar": """month mnth day weekday dayofweek dayofmonth dayofyear dow doy week weekofyear
        quarter qtr hour hourofday
        monat tag woche wochentag quartal stunde mois jour semaine trimestre heure
        mes semana hora 月 月份 日 季度 星期 周""",
    "axis": """wavelength wavenumber wavenumbers wavelengths ramanshift chemicalshift mz
        wellenlange wellenlaenge wellenzahl longueurdonde nombredonde longituddeonda numerodeonda
        波长 波数""",
    # Axes if their steps are even.
    "maybe_axis": """time t frequency freq ppm nm cm1 lambda energy 2theta retentiontime rt
        times timepoint elapsedtime seconds zeit frequenz temps frequence tiempo frecuencia
        时间 频率""",
    # With any of these, a name is that of an amount: visits_per_year, code_length.
    "amount": """amount per count counts total sum mean avg average median rate ratio percent pct
        share size length lines score since to n nb is has same pro anzahl par nombre por""",
    "total": """total totals sum overall summe gesamt insgesamt zusammen somme ensemble totale
        suma 合计 总计 合計 总和 全国""",
    "mean": """mean means average averages avg mittelwert mittel durchschnitt moyenne media promedio
        平均 平均值 均值 平均数""",
    "statistic": """median sd std stdev stddev deviation dev se sem error var variance cv rsd
        min max minimum maximum range count percent share
        standardabweichung mediane ecart mediana desviacion
        标准差 中位数 方差 最大值 最小值""",
    "remark": """note notes source sources footnote footnotes copyright eof quelle anmerkung hinweis
        remarque fuente nota notas 注 备注 说明 来源 数据来源 资料来源""",
    "issued": "extracted generated exported downloaded retrieved updated published rows http https",
    # They make a sentence of what might be a row of names.
    "small": "by of the is are on for from with this my comment",
    "unit": "unit units einheit unite unites unidad unidades 单位",
}
WORDS = {meaning: frozenset(words.split()) for meaning, words in _TABLE.items()}

# Columns that describe a sample, a day or a gene, in files that have the column named first.
ANNOTATIONS = {
    "iid": "fid iid sid pat mat sex phenotype pheno pheno1",
    **dict.fromkeys(("yyyy", "yy"), "yyyy yy mm dd hh"),
    "year": "mo dy",
    "jahr": "kw",
    "mes": "dia",
    "geneid": "start end length",
    **dict.fromkeys(
        ("chr", "chrom", "chromosome", "seqnames"),
        "start end stop chromstart chromend pos position bp cm length width strand",
    ),
}

_BRACKETED = re.compile(r"(?<=\S)\s*[(\[][^()\[\]]*[)\]]")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\da-zA-Z_]+")
_LONGEST_NAME = 100
_STRAY_MARK = re.compile(
    r"[^\w%‰°$€£]*|_+|[<>≤≥]=? ?[\d.,]*\d|<.{0,6}|#[A-Z/0]+[!?]|\((na|[xdsz])\)"
    r"|n[./ ]?[dare]\.?|k\.? ?a\.?|s[./]d\.?|nil|miss(ing)?|unk(nown)?|err(or)?|bdl|lo[dq]|trace",
    re.IGNORECASE,
)
_FLAGGED = re.compile(r"[-+]?(\d*[.,]\d+ ?\D{1,3}|\d+( [bepru]{1,2}|\*+))")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,6}[/%°^²³µμ$€£].{0,6}|-+"
    r"|[kcmnu]?(m[23]?|g|s|l|v|a|w|pa|hz|mol)|pp[mb]|deg ?[cf]?",
    re.IGNORECASE,
)


def words_of(name: str) -> list[str]:
    """Of "ZipCode", "zip_code" or "ZIP code (2020)", zip and code."""
    letters = unicodedata.normalize("NFKD", name[:_LONGEST_NAME])
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return [word.lower() for word in _WORD.findall(_BRACKETED.sub("", plain))]


def says(text: str, *meanings: str) -> bool:
    """Whether a word of `text` has one of the `meanings`."""
    words = words_of(text)
    return any(not WORDS[meaning].isdisjoint(words) for meaning in meanings)


def is_stray_mark(cell: str) -> bool:
    """Such as -, ..., n.d., <0.1 or #DIV/0!, which stand where a measurement would."""
    return _STRAY_MARK.fullmatch(cell) is not None


def is_flagged_number(cell: str) -> bool:
    """Such as 9.3 p or 12*, as statistical offices write provisional figures."""
    return _FLAGGED.fullmatch(cell) is not None


def is_unit(cell: str) -> bool:
    return _UNIT.fullmatch(cell) is not None or says(cell, "unit")
