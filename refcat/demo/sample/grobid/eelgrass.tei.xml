<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0">
  <teiHeader><fileDesc>
    <titleStmt><title level="a" type="main">Mapping eelgrass meadows from a kite</title></titleStmt>
    <publicationStmt><date type="published" when="2015"/></publicationStmt>
    <sourceDesc><biblStruct><idno type="DOI">10.5555/ois.2015.402</idno></biblStruct></sourceDesc>
  </fileDesc></teiHeader>
  <text><back><div type="references">
    <listBibl>
      <biblStruct xml:id="b0">
        <analytic>
          <title level="a" type="main">Seiches and double high water in the Inner Sea</title>
          <author><persName><forename type="first">P</forename><surname>Orlen</surname></persName></author>
          <author><persName><forename type="first">T</forename><surname>Vask</surname></persName></author>
        </analytic>
        <monogr>
          <title level="j">J. Coast. Tides</title>
          <imprint>
            <biblScope unit="volume">18</biblScope>
            <biblScope unit="page" from="352" to="360"/>
            <date type="published" when="1968"/>
          </imprint>
        </monogr>
      </biblStruct>
      <biblStruct xml:id="b1">
        <analytic>
          <title level="a" type="main">Reading past floods from the minute books of a ferry company</title>
          <author><persName><forename type="first">J</forename><surname>Elmstad</surname></persName></author>
          <author><persName><forename type="first">Z</forename><surname>Marrow</surname></persName></author>
        </analytic>
        <monogr>
          <title level="j">Harb. Hist. Rev.</title>
          <imprint>
            <biblScope unit="volume">43</biblScope>
            <biblScope unit="page" from="141" to="156"/>
            <date type="published" when="2009"/>
          </imprint>
        </monogr>
      </biblStruct>
      <biblStruct xml:id="b2">
        <analytic>
          <title level="a" type="main">Calibrating cheap salinity sensors against a drifting reference</title>
          <author><persName><forename type="first">M</forename><surname>Kolb</surname></persName></author>
          <author><persName><forename type="first">Q</forename><surname>Tamm</surname></persName></author>
        </analytic>
        <monogr>
          <title level="j">Proc. Ocean Instrum. Symp.</title>
          <imprint>
            <biblScope unit="volume">20</biblScope>
            <biblScope unit="page" from="336" to="350"/>
            <date type="published" when="2010"/>
          </imprint>
        </monogr>
      </biblStruct>
      <biblStruct xml:id="b3">
        <analytic>
          <title level="a" type="main">Bathing water quality and ear infections among harbour swimmers</title>
          <author><persName><forename type="first">T</forename><surname>Amrel</surname></persName></author>
          <author><persName><forename type="first">K</forename><surname>Noor</surname></persName></author>
        </analytic>
        <monogr>
          <title level="j">Estuary Health Lett.</title>
          <imprint>
            <biblScope unit="volume">22</biblScope>
            <biblScope unit="page" from="611" to="626"/>
            <date type="published" when="2001"/>
          </imprint>
        </monogr>
      </biblStruct>
    </listBibl>
  </div></back></text>
</TEI>
