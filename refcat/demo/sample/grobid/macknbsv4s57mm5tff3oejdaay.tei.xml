<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0">
  <teiHeader><fileDesc>
    <titleStmt><title level="a" type="main">Seed dispersal by geese between isolated marshes</title></titleStmt>
    <publicationStmt><date type="published" when="2016"/></publicationStmt>
    <sourceDesc><biblStruct></biblStruct></sourceDesc>
  </fileDesc></teiHeader>
  <text><back><div type="references">
    <listBibl>
      <biblStruct xml:id="b0">
        <analytic>
          <title level="a" type="main">Long-term change in the tidal range of a dredged channel</title>
          <author><persName><forename type="first">P</forename><surname>Orlen</surname></persName></author>
          <author><persName><forename type="first">J</forename><surname>Hagel</surname></persName></author>
          <author><persName><forename type="first">W</forename><surname>Krug</surname></persName></author>
        </analytic>
        <monogr>
          <title level="j">J. Coast. Tides</title>
          <imprint>
            <biblScope unit="volume">48</biblScope>
            <biblScope unit="page" from="666" to="682"/>
            <date type="published" when="1998"/>
          </imprint>
        </monogr>
      </biblStruct>
      <biblStruct xml:id="b1">
        <analytic>
          <title level="a" type="main">Microplastic fibres in the gut of the brown shrimp</title>
          <author><persName><forename type="first">E</forename><surname>Cale</surname></persName></author>
          <author><persName><forename type="first">K</forename><surname>Noor</surname></persName></author>
          <author><persName><forename type="first">T</forename><surname>Amrel</surname></persName></author>
        </analytic>
        <monogr>
          <title level="j">Estuary Health Lett.</title>
          <imprint>
            <biblScope unit="volume">34</biblScope>
            <biblScope unit="page" from="616" to="631"/>
            <date type="published" when="2013"/>
          </imprint>
        </monogr>
      </biblStruct>
      <biblStruct xml:id="b2">
        <analytic>
          <title level="a" type="main">Sediment trapping by cordgrass stems during spring tides</title>
          <author><persName><forename type="first">B</forename><surname>Wend</surname></persName></author>
          <author><persName><forename type="first">P</forename><surname>Jaro</surname></persName></author>
        </analytic>
        <monogr>
          <title level="j">Salt Marsh Res.</title>
          <imprint>
            <biblScope unit="volume">18</biblScope>
            <biblScope unit="page" from="117" to="128"/>
            <date type="published" when="1979"/>
          </imprint>
        </monogr>
      </biblStruct>
      <biblStruct xml:id="b3">
        <analytic>
          <title level="a" type="main">Zinc uptake by sea trout below an abandoned smelter</title>
          <author><persName><forename type="first">K</forename><surname>Noor</surname></persName></author>
        </analytic>
        <monogr>
          <title level="j">Estuary Health Lett.</title>
          <imprint>
            <biblScope unit="volume">14</biblScope>
            <biblScope unit="page" from="455" to="461"/>
            <date type="published" when="1993"/>
          </imprint>
        </monogr>
      </biblStruct>
    </listBibl>
  </div></back></text>
</TEI>
